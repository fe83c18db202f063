#include "agent/stack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/arch.h"
#include "agent/decoding.h"
#include "agent/jvm/jvm.h"
#include "base/sys.h"

enum {
    FIRST_CAPACITY = SYS_LEAST_PAGE / sizeof(uint64_t),
    // A thread's control block lies this close to the top of the memory that holds its stack.
    CONTROL_BLOCK_ALLOWANCE = 16 * 1024,
};

static struct recipe_cache *cache;
static const struct decoder *decoder;
static uint64_t entry_stack_pointer;

bool stack_configure(const char *directory)
{
    decoder = decoding_load(directory);
    const uintptr_t *stack_end = dlsym(RTLD_DEFAULT, "__libc_stack_end");
    entry_stack_pointer = stack_end ? *stack_end : 0;
    cache = sys_map_zeroed(sizeof *cache);
    return cache != NULL;
}

bool stack_has_decoder(void)
{
    return decoder != NULL;
}

static uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)sys_page_size();
}

// Memory outside the window may be an alternate stack, a coroutine's, or nothing at all.
static bool reach(struct stack_memory *memory, uint64_t address)
{
    const struct stack *stack = (const struct stack *)memory;
    if (!sys_range_is_readable(address, WORD_SIZE))
        return false;
    bool on_own_stack = address >= stack->low && address + WORD_SIZE <= stack->high;
    uint64_t end = on_own_stack ? stack->high : page_of(address + WORD_SIZE - 1) + sys_page_size();
    memory->low = page_of(address);
    memory->size = end - memory->low;
    return true;
}

static const struct code_module *find_module(struct walker *walker, uint64_t address)
{
    return modules_find(&((struct stack *)walker)->modules, address);
}

static void init(struct stack *stack, uint64_t low, uint64_t high, uint64_t first_frame, bool first)
{
    _Static_assert(offsetof(struct stack, walker.memory) == 0, "the callbacks cast");
    stack->walker = (struct walker){.memory.reach = reach,
                                    .find_module = find_module,
                                    .cache = cache,
                                    .decoder = decoder,
                                    .first_frame_low = first_frame,
                                    .first_frame_high = high,
                                    .first_frame_exact = first};
    stack->low = low;
    stack->high = high;
    stack->grows = first;
}

void stack_init_first(struct stack *stack)
{
    init(stack, page_of(entry_stack_pointer), entry_stack_pointer + WORD_SIZE,
         entry_stack_pointer - ARCH_ENTRY_FRAME, true);
}

void stack_init_created(struct stack *stack, uint64_t frame, size_t size)
{
    // pthread_getattr_np would call malloc, and so give every thread an arena.
    uint64_t top = (uintptr_t)pthread_self();
    if (top < frame || top - frame > size)
        top = page_of(frame) + sys_page_size();
    uint64_t low = MIN(top - size + CONTROL_BLOCK_ALLOWANCE, page_of(frame));
    init(stack, low, top, frame, false);
}

static void open_window(struct stack *stack, uint64_t sp)
{
    // A gap lies below the first thread's stack, so what is mapped all the way up is part of it.
    if (stack->grows && sp < stack->low &&
        SYS(SYS_msync, page_of(sp), stack->low - page_of(sp), MS_ASYNC) == 0)
        stack->low = page_of(sp);
    struct stack_memory *memory = &stack->walker.memory;
    memory->low = MAX(sp - ARCH_RED_ZONE, stack->low);
    memory->size = sp >= stack->low && sp < stack->high ? stack->high - memory->low : 0;
}

static bool grow(struct stack *stack)
{
    size_t capacity = MIN(MAX(stack->capacity * 4, FIRST_CAPACITY), STACK_MAX_FRAMES);
    uint64_t *frames = capacity == stack->capacity
                           ? NULL
                           : sys_grow_zeroed(stack->frames, stack->capacity * sizeof *frames,
                                             capacity * sizeof *frames);
    if (frames) {
        stack->frames = frames;
        stack->capacity = capacity;
    }
    return frames != NULL;
}

static bool walk_on(struct stack *stack, const struct registers *registers)
{
    while (stack->count + 1 >= stack->capacity)
        if (!grow(stack))
            return false;
    stack->modules.checked = 0;
    enum stack_end end;
    size_t added;
    do {
        open_window(stack, registers->values[REGISTER_SP]);
        end = walk_stack(&stack->walker, registers, stack->frames + stack->count,
                         stack->capacity - 1 - stack->count, &added);
    } while (end == STACK_TOO_DEEP && grow(stack));
    stack->count += added;
    stack->frames[stack->count++] = frame_make(FRAME_ROOT, end);
    return true;
}

bool stack_capture(struct stack *stack, const ucontext_t *context)
{
    struct registers registers;
    arch_read_registers(context, &registers);
    stack->count = 0;
    return jvm_is_running ? jvm_capture(stack, &registers) : walk_on(stack, &registers);
}

bool stack_walk_on(struct stack *stack, const struct registers *registers)
{
    return walk_on(stack, registers);
}

static struct registers registers_of(const struct caller *caller)
{
    return (struct registers){
        {[REGISTER_PC] = caller->pc, [REGISTER_SP] = caller->sp, [REGISTER_FP] = caller->fp},
        REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP)};
}

// A copy that shares the frames' buffer, and has the bounds of `owner`.
static struct stack borrow_bounds(const struct stack *stack, const struct stack *owner)
{
    struct stack copy = *stack;
    init(&copy, owner->low, owner->high, owner->walker.first_frame_low, owner->grows);
    copy.walker.starts_at_return = true;
    return copy;
}

bool stack_continue(struct stack *stack, const struct stack *owner, const struct caller *caller)
{
    struct stack copy = borrow_bounds(stack, owner);
    struct registers registers = registers_of(caller);
    bool has_walked = walk_on(&copy, &registers);
    stack->modules = copy.modules;
    stack->frames = copy.frames;
    stack->count = copy.count;
    stack->capacity = copy.capacity;
    if (owner == stack)
        stack->low = copy.low;
    return has_walked;
}

uint64_t stack_return_slot(struct stack *stack, const struct caller *caller, size_t depth)
{
    struct stack copy = borrow_bounds(stack, stack);
    struct registers registers = registers_of(caller);
    size_t count;
    open_window(&copy, caller->sp);
    if (depth >= stack->capacity || caller->sp < stack->low ||
        walk_stack(&copy.walker, &registers, stack->frames, depth, &count) != STACK_TOO_DEEP ||
        copy.walker.last_sp > stack->high)
        return 0;
    // A call puts it at the top of its callee's frame, and a link register is saved lower.
    for (uintptr_t slot = (uintptr_t)copy.walker.last_sp - WORD_SIZE; slot >= caller->sp;
         slot -= WORD_SIZE)
        if (return_address_of(*(const uintptr_t *)slot) == copy.walker.last_pc)
            return slot;
    return 0;
}

bool stack_replace(struct stack *stack, size_t start, size_t end, const uint64_t *frames,
                   size_t count)
{
    size_t rest = stack->count - end;
    while (start + count + rest > stack->capacity)
        if (!grow(stack))
            return false;
    memmove(stack->frames + start + count, stack->frames + end, rest * sizeof *frames);
    for (size_t i = 0; i < count; i++)
        stack->frames[start + i] = frames[i];
    stack->count = start + count + rest;
    return true;
}
