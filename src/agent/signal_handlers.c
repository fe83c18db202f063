// Runs the program's handlers on the stack, and under the mask, that they would have without us.
#include "agent/arch.h"
#include "agent/jvm/peek.h"
#include "agent/signal_stack.h"
#include "agent/signals.h"
#include "agent/stand_ins.h"
#include "agent/thread.h"
#include "base/gate.h"

static void *_Atomic handlers[STAND_INS];

static void run(int number, siginfo_t *info, ucontext_t *context, void *handler, uint64_t blocks)
{
    uint64_t ours = signals_ours(), real = signals_in(&context->uc_sigmask);
    uint64_t believed = signals_believed_blocked();
    signals_store(&context->uc_sigmask, real | believed);
    signals_believe_blocked(believed | blocks);
    if (ours & SIGNAL_BIT(number)) // our own handler has blocked everything
        signals_set_mask(real | (blocks & ~ours));
    bool was_inside = gate_leave(); // the handler may never return
#if ARCH_CONTEXT_NEEDS_INFO
    if (!signals_wants_info(number))
        arch_call_plain_handler(handler, number, &context->uc_mcontext);
    else
#endif
        ((void (*)(int, siginfo_t *, void *))handler)(number, info, context);
    if (was_inside)
        gate_enter();

    // The handler may have changed the mask that it returns to.
    uint64_t after = signals_in(&context->uc_sigmask), virtual = believed | ~real;
    signals_believe_blocked(after & virtual);
    signals_store(&context->uc_sigmask, after & ~(signals_ours() & ~real));
    arch_confirm_interruption(context);
}

static bool is_on_own_stack(const ucontext_t *context)
{
    enum {
        FIRST_STACK_ROOM = 128 << 20 // the least that the kernel keeps free for it
    };
    struct registers registers;
    arch_read_registers(context, &registers);
    const struct stack *stack = &thread_current->stack;
    uint64_t depth = stack->high - registers.values[REGISTER_SP];
    return depth <= stack->high - stack->low || (stack->grows && depth < FIRST_STACK_ROOM);
}

// A runtime with small stacks of its own, as a library in Go has, finds our alternate stack by a
// raw system call and then counts on it. Its handlers block all signals.
static bool may_count_on_our_stack(const ucontext_t *context, uint64_t blocks)
{
    return blocks & SIGNAL_BIT(cpu_timer_signal) && thread_current && !is_on_own_stack(context);
}

static bool is_on(const stack_t *stack, uintptr_t address)
{
    return address - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

// Whether the kernel went to the alternate stack for this signal.
static bool has_changed_stacks(const ucontext_t *context)
{
    struct registers registers;
    arch_read_registers(context, &registers);
    return is_on(&context->uc_stack, (uintptr_t)context) &&
           !is_on(&context->uc_stack, (uintptr_t)registers.values[REGISTER_SP] - ARCH_RED_ZONE);
}

static bool is_misplaced(const ucontext_t *context, uint64_t blocks, bool wants_alternate_stack)
{
    if (!has_changed_stacks(context))
        return false;
    return !wants_alternate_stack || (signal_stack_is_only_ours(&context->uc_stack) &&
                                      !may_count_on_our_stack(context, blocks));
}

void signals_run_handler(int number, siginfo_t *info, ucontext_t *context, void *handler,
                         uint64_t blocks, bool wants_alternate_stack)
{
    if (is_misplaced(context, blocks, wants_alternate_stack))
        arch_move_frame(number, info, context, handler, blocks, run);
    run(number, info, context, handler, blocks);
}

__attribute__((noinline)) static void dispatch(int number, siginfo_t *info, void *context,
                                               void *handler, void *kernels_context)
{
    if (kernels_context && peek_recover(number, info, kernels_context))
        return;
    if (kernels_context)
        signals_run_handler(number, info, kernels_context, handler, signals_hidden_in_mask(number),
                            true);
    else // another handler chains to this one, perhaps with one argument
        ((void (*)(int, siginfo_t *, void *))handler)(number, info, context);
}

#define X(index)                                                                         \
    static void stand_in_##index(int number, siginfo_t *info, void *context)             \
    {                                                                                    \
        dispatch(number, info, context, handlers[index], ARCH_KERNELS_CONTEXT(context)); \
    }
EACH_STAND_IN(X)
#undef X

#define X(index) stand_in_##index,
static void *const stand_ins[STAND_INS] = {EACH_STAND_IN(X)};
#undef X

sighandler_t signals_wrap_handler(sighandler_t handler)
{
    if (!signals_is_handler(handler) || handler == SIG_ERR || !signals_ours())
        return handler;
    return stand_in_for(handler, stand_ins, handlers);
}

sighandler_t signals_unwrap_handler(sighandler_t handler)
{
    for (int i = 0; i < STAND_INS; i++)
        if (handler == stand_ins[i])
            return handlers[i];
    return handler;
}
