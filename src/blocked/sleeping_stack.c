#include "blocked/sleeping_stack.h"

#include "blocked/frame_pointer.h"
#include "external/call_check.h"

enum {
    MAX_SEARCHED = 256 * 1024, // bytes of a frame that has grown
    MAX_WALKS = 16,
};

bool sleeping_stack_fits(const struct copied_stack *stack)
{
    for (size_t i = 1; i + 1 < stack->count; i++)
        if (!call_check_frames(stack->files, stack->frames[i], stack->frames[i - 1]))
            return false;
    return true;
}

// How well the return address above a frame pointer suits the function that it would belong to.
enum credit {
    CREDIT_NONE,
    CREDIT_OWN_STUB, // which mostly leads to another module
    CREDIT_OTHER_MODULE,
    CREDIT_OWN_POINTER,
    CREDIT_NAMED,
};

struct search {
    struct copied_stack *stack;
    struct registers *registers;
    uint64_t callee; // the frame that needs the pointer
    size_t depth;    // of the stack up to that
    unsigned walks;
};

static enum credit credit_of(const struct search *search, uint64_t pc)
{
    const struct placed_code *code = address_space_find(search->stack->space, pc - RETURN_GAP);
    if (!code)
        return CREDIT_NONE;
    enum call_fit fit = call_check_frames(
        search->stack->files, frame_make(code->module.space, pc - RETURN_GAP - code->module.bias),
        search->callee);
    return fit == CALL_MISFITS                                 ? CREDIT_NONE
           : fit == CALL_FITS                                  ? CREDIT_NAMED
           : code->module.space != frame_space(search->callee) ? CREDIT_OTHER_MODULE
           : fit == CALL_BY_POINTER                            ? CREDIT_OWN_POINTER
                                                               : CREDIT_OWN_STUB;
}

// Tries each word of a range as the frame pointer, until one gives a whole stack.
static bool try_range(struct search *search, uint64_t fp, uint64_t size, enum credit least)
{
    struct copied_stack *stack = search->stack;
    for (uint64_t end = fp + size, pc;
         fp < end && search->walks < MAX_WALKS &&
         stack_memory_read(&stack->walker.memory, fp + WORD_SIZE, &pc);
         fp += WORD_SIZE) {
        if (credit_of(search, code_address_of(return_address_of(pc))) < least)
            continue;
        search->registers->values[REGISTER_FP] = fp;
        search->walks++;
        // A coroutine's stack is whole at its own first frame.
        enum stack_end how = copied_stack_walk_still(stack);
        if ((how == STACK_COMPLETE || how == STACK_OTHER_STACK) && stack->count > search->depth + 1)
            return true;
    }
    return false;
}

// The walk has stopped at the first function that needs the frame pointer, which no callee has
// saved. Its first instructions tell where that is, unless the frame has grown since. Then earlier
// calls have left their return addresses in it too, so the most credible are tried first.
static void walk_with_found_pointer(struct copied_stack *stack, struct registers *registers)
{
    struct search search = {stack, registers, stack->frames[stack->count - 2], stack->count - 1};
    if (frame_space(search.callee) < FRAME_FIRST_MODULE)
        return;
    const struct code_file *file =
        stack->files->files.items[frame_space(search.callee) - FRAME_FIRST_MODULE];
    uint64_t fp =
        stack->walker.last_sp + frame_pointer_least_height(stack->walker.decoder, &file->elf.code,
                                                           frame_address(search.callee));
    registers->known |= REGISTER_BIT(REGISTER_FP);
    if (try_range(&search, fp, WORD_SIZE, CREDIT_OWN_STUB))
        return;
    for (enum credit least = CREDIT_NAMED; least > CREDIT_NONE; least--)
        if (try_range(&search, fp, MAX_SEARCHED, least))
            return;
    registers->known &= ~REGISTER_BIT(REGISTER_FP);
    copied_stack_walk_still(stack);
}

enum stack_end sleeping_stack_walk(struct copied_stack *stack, const struct address_space *space,
                                   int memory, const struct sighting *sighting, struct cursor copy)
{
    struct event sleep = {
        .sample.stack = copy,
        .sample.registers = {.values = {[REGISTER_SP] = sighting->sp, [REGISTER_PC] = sighting->pc},
                             .known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)}};
    // Past the call may be another line, or no code of this function at all.
    sleep.sample.registers.values[REGISTER_PC] -=
        sighting->system_call < 0 ? 0 : SYSTEM_CALL_LENGTH;
    stack->space = space;
    stack->sample = &sleep;
    stack->memory = memory;
    stack->unwritten.count = 0;
    if (copied_stack_walk_still(stack) == STACK_NO_RULE)
        walk_with_found_pointer(stack, &sleep.sample.registers);
    stack->sample = NULL;
    return (enum stack_end)frame_address(stack->frames[stack->count - 1]);
}
