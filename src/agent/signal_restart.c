// A sample that falls due inside a system call waits until something else ends the call. The kernel
// then goes by our handler to decide between EINTR and a restart, where it should go by that cause.
#include "agent/arch.h"
#include "agent/interpose.h"
#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/signals.h"

// Finds the action of the first of these signals that has a handler.
static bool find_handler(uint64_t signals, struct sigaction *action)
{
    for (signals &= ~signals_ours(); signals; signals &= signals - 1)
        if (REAL(sigaction)(__builtin_ctzll(signals) + 1, NULL, action) == 0 &&
            signals_is_handler(action->sa_handler))
            return true;
    return false;
}

static bool find_due_handler(const ucontext_t *context, struct sigaction *action)
{
    return find_handler(signals_pending() & ~signals_in(&context->uc_sigmask), action);
}

// A handler that we run confirms the EINTR that it caused. Any other may just have returned.
static bool has_unseen_handler(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (find_handler(SIGNAL_BIT(number), &action) &&
            signals_unwrap_handler(action.sa_handler) == action.sa_handler)
            return true;
    return false;
}

// The kernel knows what is left of the sleep only until a handler returns: this one, or the next
// sample's, which must therefore wait.
static void finish_sleep(ucontext_t *context)
{
    uint64_t began = recording_now();
    signals_set_mask(signals_in(&context->uc_sigmask) | signals_ours());
    arch_set_call_result(context, sys_call(SYS_restart_syscall, 0, 0, 0, 0, 0, 0));
    if (signals_toggle() && signals_pending() & signals_toggle())
        pauses_note_held_toggle(began);
    arch_confirm_interruption(context);
}

bool signals_mend_interrupted_call(ucontext_t *context)
{
    struct sigaction action;
    if (arch_repeats_interruptible_call(context)) {
        if (find_due_handler(context, &action) && !(action.sa_flags & SA_RESTART))
            arch_interrupt_call(context);
        return true;
    }
    if (arch_continues_sleep(context)) {
        arch_interrupt_call(context);
        finish_sleep(context);
        return false;
    }
    // With no handler to blame, the sleep was ended by a stop or by the freezer.
    long call;
    enum arch_sleep sleep = arch_interrupted_sleep(context, &call);
    if (sleep == ARCH_NO_SLEEP || find_due_handler(context, &action) || has_unseen_handler())
        return sleep != ARCH_NO_SLEEP;
    if (sleep == ARCH_SLEEP_REPEATS)
        arch_repeat_call(context, call);
    else
        finish_sleep(context);
    return sleep == ARCH_SLEEP_REPEATS;
}
