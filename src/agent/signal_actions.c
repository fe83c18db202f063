// The dispositions of our signals as the program sees them, and the handler that serves both.
#include <errno.h>

#include "agent/arch.h"
#include "agent/pauses.h"
#include "agent/sample.h"
#include "agent/signals.h"
#include "agent/withdrawal.h"
#include "base/gate.h"

static uint64_t ours;
static pid_t owner;
static struct lock lock;
static int toggle_signal;
static struct sigaction program_actions[3];
// Ours, where the program put them in the sa_mask of another signal.
static _Atomic uint64_t hidden_in_mask[NSIG];
static _Atomic bool has_added_info[NSIG]; // SA_SIGINFO, which the program did not ask for
static THREAD_LOCAL volatile unsigned handled;

uint64_t signals_ours(void)
{
    return gate_is_closed() ? 0 : ours;
}

uint64_t signals_toggle(void)
{
    return toggle_signal ? SIGNAL_BIT(toggle_signal) & signals_ours() : 0;
}

bool signals_are_mine(void)
{
    return owner == sys_getpid();
}

unsigned signals_handled(void)
{
    return handled;
}

uint64_t signals_hidden_in_mask(int number)
{
    return hidden_in_mask[number];
}

static bool is_ours(int number)
{
    return number > 0 && number < NSIG && ours & SIGNAL_BIT(number);
}

static struct sigaction *program_action(int number)
{
    return &program_actions[number == toggle_signal ? 2 : number == SIGTRAP];
}

bool signals_wants_info(int number)
{
    return is_ours(number) ? program_action(number)->sa_flags & SA_SIGINFO
                           : !has_added_info[number];
}

static void on_signal(int number, siginfo_t *info, void *context);

static void install(int number)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask); // glibc's own too, such as cancellation
    REAL(sigaction)(number, &action, NULL);
}

static void install_plain(int number, sighandler_t disposition)
{
    REAL(sigaction)(number, &(struct sigaction){.sa_handler = disposition}, NULL);
}

void signals_take_over(bool with_sigtrap, int toggle)
{
    owner = sys_getpid();
    ours = SIGNAL_BIT(cpu_timer_signal) | (with_sigtrap ? SIGNAL_BIT(SIGTRAP) : 0) |
           (toggle ? SIGNAL_BIT(toggle) : 0);
    toggle_signal = toggle;
    for (int number = 1; number < NSIG; number++) {
        if (is_ours(number)) {
            REAL(sigaction)(number, NULL, program_action(number));
            install(number);
        }
    }
}

void signals_after_fork(void)
{
    owner = sys_getpid();
    lock = (struct lock){0};
}

void signals_expose_ignored(bool exposed)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction real;
        if (!is_ours(number) ||
            (number != toggle_signal && program_action(number)->sa_handler != SIG_IGN) ||
            REAL(sigaction)(number, NULL, &real))
            continue;
        if (exposed && real.sa_sigaction == on_signal)
            install_plain(number, SIG_IGN);
        else if (!exposed && real.sa_handler == SIG_IGN)
            install(number);
    }
}

static void send_again(int number, siginfo_t *info, bool to_this_thread)
{
    pid_t pid = sys_getpid();
    if (to_this_thread)
        SYS(SYS_rt_tgsigqueueinfo, pid, sys_gettid(), number, info);
    else if (SYS(SYS_rt_sigqueueinfo, pid, number, info)) // only the first thread may forge
        SYS(SYS_kill, pid, number);
}

// A signal is lost if one of its number is pending, as a sample or an event can be by now. Those
// stop meanwhile, and what they have sent is let in first.
static void keep_pending(int number, siginfo_t *info)
{
    struct thread *thread = signals_are_mine() ? thread_current : NULL;
    bool counts = thread && thread->counting.is_on;
    bool samples = thread && thread->sampler.kind != SAMPLER_AUTO;
    if (counts)
        counting_stop(thread);
    if (samples)
        sampler_stop(&thread->sampler);
    if (counts || samples) {
        uint64_t bit = SIGNAL_BIT(number);
        sys_change_mask(SIG_UNBLOCK, bit, NULL);
        sys_change_mask(SIG_BLOCK, bit, NULL);
    }
    send_again(number, info, info->si_code == SI_TKILL);
    if (samples)
        sampler_start(&thread->sampler);
    if (counts)
        counting_start(thread);
}

// Does for a signal from elsewhere what the kernel would have done without us.
static void forward(int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = SIGNAL_BIT(number), mask = signals_in(&context->uc_sigmask);
    bool is_fault = number == SIGTRAP && info->si_code > 0;
    bool is_blocked = signals_believed_blocked() & bit;
    if (is_blocked && !is_fault) {
        // The kernel keeps it pending for us, so that sigpending and sigwait work as usual.
        signals_store(&context->uc_sigmask, mask | bit);
        keep_pending(number, info);
        return;
    }
    bool mine = signals_are_mine();
    if (mine)
        lock_acquire(&lock);
    struct sigaction action = *program_action(number);
    if (mine && signals_is_handler(action.sa_handler) && action.sa_flags & SA_RESETHAND)
        program_action(number)->sa_handler = SIG_DFL;
    if (mine)
        lock_release(&lock);

    if (signals_is_handler(action.sa_handler) && !is_blocked) {
        if (!(action.sa_flags & SA_RESTART) && arch_repeats_interruptible_call(context))
            arch_interrupt_call(context); // the kernel has gone by our flags
        uint64_t blocks = signals_in(&action.sa_mask) | (action.sa_flags & SA_NODEFER ? 0 : bit);
        signals_run_handler(number, info, context, action.sa_sigaction, blocks,
                            action.sa_flags & SA_ONSTACK);
    } else if (action.sa_handler == SIG_DFL || is_fault) {
        install_plain(number, SIG_DFL);
        signals_store(&context->uc_sigmask, mask & ~bit);
        send_again(number, info, true);
    } else {
        signals_mend_interrupted_call(context);
    }
}

static bool is_sample(const siginfo_t *info)
{
    return cpu_timer_sent(info) || perf_clock_sent(info);
}

// The calls that this takes can be events, which must neither be counted nor ring for ever.
static void mend(int number, ucontext_t *context)
{
    struct thread *thread = number == toggle_signal ? NULL : thread_current;
    if (thread && thread->counting.is_echo)
        return;
    if (signals_mend_interrupted_call(context) && thread)
        counting_leave(thread);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    arch_allow_unaligned_access(context);
    int saved_errno = errno;
    bool was_inside = gate_is_inside(), may_call = gate_enter();
    if (number == toggle_signal && may_call)
        pauses_toggle();
    if (number == toggle_signal || (may_call ? sample_on_signal(info, context) : is_sample(info))) {
        handled++;
        if (may_call)
            mend(number, context);
        errno = saved_errno;
    } else {
        (void)ARCH_KERNELS_CONTEXT(context); // which notes the way back
        forward(number, info, context);
    }
    if (was_inside)
        gate_enter();
    else
        gate_leave();
}

// Perf sends SIGTRAP when the thread next leaves the kernel, which can be long after the event
// was closed. This drops that, and makes no system call.
static void on_late_trap(int number, siginfo_t *info, void *context)
{
    const struct sigaction *program = program_action(number);
    if (is_sample(info))
        return;
    if (signals_is_handler(program->sa_handler))
        program->sa_sigaction(number, info, context);
    else
        arch_trap(); // it is blocked here, so the kernel takes the default action
}

void signals_give_back(bool others_run, bool can_return)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!is_ours(number) || REAL(sigaction)(number, NULL, &action) ||
            action.sa_sigaction != on_signal)
            continue;
        install_plain(number, SIG_IGN); // discards what is pending, in every thread
        action = *program_action(number);
        if (number == SIGTRAP && others_run && action.sa_handler != SIG_IGN) {
            if (!can_return && action.sa_handler == SIG_DFL)
                continue;
            if (action.sa_handler == SIG_DFL)
                action = (struct sigaction){.sa_flags = SA_RESTART | SA_ONSTACK};
            action.sa_sigaction = on_late_trap;
            action.sa_flags |= SA_SIGINFO;
        }
        REAL(sigaction)(number, &action, NULL);
    }
}

static int change_other(int number, const struct sigaction *action, struct sigaction *old,
                        __typeof__(sigaction) *real)
{
    struct sigaction visible;
    uint64_t hidden = action ? signals_in(&action->sa_mask) & signals_ours() : 0;
    bool adds_info = false;
    if (action) {
        visible = *action;
        visible.sa_handler = signals_wrap_handler(action->sa_handler);
        adds_info = ARCH_CONTEXT_NEEDS_INFO && visible.sa_handler != action->sa_handler &&
                    !(action->sa_flags & SA_SIGINFO);
        visible.sa_flags |= adds_info ? SA_SIGINFO : 0;
        // Or the program's handlers could not be sampled.
        signals_store(&visible.sa_mask, signals_in(&action->sa_mask) & ~hidden);
    }
    int result = real(number, action ? &visible : NULL, old);
    if (result)
        return result;
    if (old) {
        old->sa_handler = signals_unwrap_handler(old->sa_handler);
        signals_store(&old->sa_mask, signals_in(&old->sa_mask) | hidden_in_mask[number]);
        old->sa_flags &= ~(has_added_info[number] ? SA_SIGINFO : 0);
    }
    if (action && adds_info != has_added_info[number] && signals_are_mine())
        has_added_info[number] = adds_info;
    if (action && hidden != hidden_in_mask[number] && signals_are_mine())
        hidden_in_mask[number] = hidden;
    return 0;
}

int signals_change_action(int number, const struct sigaction *action, struct sigaction *old,
                          __typeof__(sigaction) *real)
{
    if (!is_ours(number))
        return change_other(number, action, old, real);
    // A child of vfork has dispositions of its own, and no sampler. So it is after a withdrawal.
    if (!signals_are_mine()) {
        withdrawal_await();
        int result = real(number, action, old);
        if (!result && old && (old->sa_sigaction == on_signal || old->sa_sigaction == on_late_trap))
            *old = *program_action(number);
        return result;
    }
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    uint64_t mask = signals_block_all();
    lock_acquire(&lock);
    struct sigaction previous = *program_action(number);
    if (action) {
        *program_action(number) = wanted;
        install(number);
    }
    lock_release(&lock);
    signals_set_mask(mask);
    if (old)
        *old = previous;
    return 0;
}

static int change(int number, const struct sigaction *action, struct sigaction *old)
{
    return signals_change_action(number, action, old, REAL(sigaction));
}

static sighandler_t change_handler(int number, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return change(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return change(number, action, old);
}

// glibc's other entries call its sigaction directly, so each needs a wrapper.

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    if (is_ours(number))
        return change_handler(number, handler, SA_RESTART);
    // libc knows of earlier siginterrupt calls.
    sighandler_t old = signals_unwrap_handler(REAL(signal)(number, signals_wrap_handler(handler)));
    if (old != SIG_ERR && hidden_in_mask[number] && signals_are_mine())
        hidden_in_mask[number] = 0;
    struct sigaction made;
    if (ARCH_CONTEXT_NEEDS_INFO && old != SIG_ERR && !REAL(sigaction)(number, NULL, &made)) {
        made.sa_handler = handler;
        change(number, &made, NULL);
    }
    return old;
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return change_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORT int sigignore(int number)
{
    return change_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    sigset_t set, was_blocked;
    struct sigaction old;
    sigemptyset(&set);
    if (sigaddset(&set, number) ||
        change(number, handler == SIG_HOLD ? NULL : &(struct sigaction){.sa_handler = handler},
               &old) ||
        sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &set, &was_blocked))
        return SIG_ERR;
    return sigismember(&was_blocked, number) ? SIG_HOLD : old.sa_handler;
}

EXPORT int siginterrupt(int number, int interrupts)
{
    if (!is_ours(number))
        return ((int (*)(int, int))interpose_next(INTERPOSED_siginterrupt))(number, interrupts);
    struct sigaction action;
    change(number, NULL, &action);
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return change(number, &action, NULL);
}

ALSO_NAMED(sigaction, __sigaction);
ALSO_NAMED(signal, bsd_signal);
ALSO_NAMED(signal, ssignal);
ALSO_NAMED(sysv_signal, __sysv_signal);
