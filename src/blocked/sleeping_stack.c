#include "blocked/sleeping_stack.h"

#include "blocked/frame_pointer.h"
#include "external/call_check.h"

enum {
    MAX_SEARCHED = 1 << 20, // bytes of a frame that has grown
    MAX_WALKS = 8,
};

bool sleeping_stack_fits(const struct copied_stack *stack)
{
    for (size_t i = 1; i + 1 < stack->count; i++)
        if (!call_check_frames(stack->files, stack->frames[i], stack->frames[i - 1]))
            return false;
    return true;
}

// Whether a frame pointer at `address` would give `callee` a caller that can have called it.
static bool may_be_frame(struct copied_stack *stack, uint64_t callee, uint64_t address,
                         bool *is_readable)
{
    uint64_t pc;
    *is_readable = stack_memory_read(&stack->walker.memory, address + WORD_SIZE, &pc);
    const struct placed_code *code = *is_readable ? address_space_find(stack->space, pc - 1) : NULL;
    return code &&
           call_check_frames(stack->files,
                             frame_make(code->module.space, pc - 1 - code->module.bias), callee);
}

// The walk has stopped at the first function that needs the frame pointer, which no callee has
// saved. Old calls have left frames in its variables, so the search starts above those.
static void walk_with_found_pointer(struct copied_stack *stack, struct event *sleep)
{
    size_t stuck = stack->count - 2;
    uint64_t callee = stack->frames[stuck], fp = stack->walker.last_sp;
    if (frame_space(callee) < FRAME_FIRST_MODULE)
        return;
    const struct code_file *file =
        stack->files->files.items[frame_space(callee) - FRAME_FIRST_MODULE];
    fp += frame_pointer_least_height(&stack->decoder, &file->elf.code, frame_address(callee));
    struct registers *registers = &sleep->sample.registers;
    registers->known |= UINT32_C(1) << REGISTER_FP;
    bool is_readable = true;
    for (uint64_t end = fp + MAX_SEARCHED, walks = 0; is_readable && fp < end && walks < MAX_WALKS;
         fp += WORD_SIZE) {
        if (!may_be_frame(stack, callee, fp, &is_readable))
            continue;
        registers->values[REGISTER_FP] = fp;
        walks++;
        // A coroutine's stack is whole at its own first frame.
        enum stack_end how = copied_stack_walk_still(stack);
        if ((how == STACK_COMPLETE || how == STACK_OTHER_STACK) && stack->count > stuck + 2)
            return;
    }
    registers->known &= ~(UINT32_C(1) << REGISTER_FP);
    copied_stack_walk_still(stack);
}

enum stack_end sleeping_stack_walk(struct copied_stack *stack, const struct address_space *space,
                                   int memory, const struct sighting *sighting, struct cursor copy)
{
    struct event sleep = {
        .sample.stack = copy,
        .sample.registers = {.values = {[REGISTER_SP] = sighting->sp, [REGISTER_PC] = sighting->pc},
                             .known = UINT32_C(1) << REGISTER_SP | UINT32_C(1) << REGISTER_PC}};
    // Past the call may be another line, or no code of this function at all.
    sleep.sample.registers.values[REGISTER_PC] -=
        sighting->system_call < 0 ? 0 : SYSTEM_CALL_LENGTH;
    stack->space = space;
    stack->sample = &sleep;
    stack->memory = memory;
    stack->unwritten.count = 0;
    if (copied_stack_walk_still(stack) == STACK_NO_RULE)
        walk_with_found_pointer(stack, &sleep);
    stack->sample = NULL;
    return (enum stack_end)frame_address(stack->frames[stack->count - 1]);
}
