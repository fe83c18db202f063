// Each thread's mask as the program sees it.
#include <errno.h>

#include "agent/interpose.h"
#include "agent/signals.h"
#include "base/gate.h"
#include "base/sys.h"

enum {
    KERNEL_MASK_SIZE = NSIG > 65 ? 16 : 8 // a caller of syscall() passes no more
};

static THREAD_LOCAL uint64_t believed;

// A child of vfork runs on its parent's thread-local storage, so it keeps its view apart.
static THREAD_LOCAL struct {
    pid_t pid;
    uint64_t believed;
} child;

static uint64_t change_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    sys_change_mask(how, mask, &old);
    return old;
}

uint64_t signals_block_all(void)
{
    gate_enter();
    return change_mask(SIG_SETMASK, UINT64_MAX);
}

void signals_set_mask(uint64_t mask)
{
    change_mask(SIG_SETMASK, mask);
    gate_leave();
}

uint64_t signals_pending(void)
{
    return sys_pending_signals();
}

uint64_t signals_believed_blocked(void)
{
    if (!signals_ours())
        return 0;
    if (child.pid && child.pid != sys_getpid())
        child.pid = 0;
    return child.pid ? child.believed : believed;
}

void signals_believe_blocked(uint64_t mask)
{
    mask &= signals_ours();
    if (mask == signals_believed_blocked())
        return;
    if (signals_are_mine()) {
        believed = mask;
    } else {
        child.believed = mask;
        child.pid = sys_getpid();
    }
}

void signals_adopt_mask(uint64_t mask)
{
    signals_believe_blocked(mask);
    signals_set_mask(mask & ~signals_ours());
}

uint64_t signals_expose_mask(void)
{
    return change_mask(SIG_BLOCK, signals_believed_blocked());
}

// Only a thread itself can set its mask, so after a withdrawal each does with its next change.
static void make_belief_real(__typeof__(pthread_sigmask) *real)
{
    sigset_t set;
    sigemptyset(&set);
    signals_store(&set, believed);
    believed = 0;
    real(SIG_BLOCK, &set, NULL);
}

int signals_change_mask(int how, const sigset_t *set, sigset_t *old,
                        __typeof__(pthread_sigmask) *real)
{
    if (believed && !signals_ours() && !gate_is_closed_for_child())
        make_belief_real(real);
    uint64_t before = signals_believed_blocked();
    sigset_t visible = {0};
    if (set && (how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK)) {
        uint64_t mask = signals_in(set);
        // First, since the real call may deliver a signal that was kept pending.
        signals_believe_blocked(how == SIG_BLOCK     ? before | mask
                                : how == SIG_UNBLOCK ? before & ~mask
                                                     : mask);
        memcpy(&visible, set, KERNEL_MASK_SIZE);
        signals_store(&visible, how == SIG_UNBLOCK ? mask : mask & ~signals_ours());
        set = &visible;
    }
    int error = real(how, set, old);
    if (!error && old)
        signals_store(old, signals_in(old) | before);
    return error;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return signals_change_mask(how, set, old, REAL(pthread_sigmask));
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = signals_change_mask(how, set, old, REAL(pthread_sigmask));
    if (error)
        errno = error;
    return error ? -1 : 0;
}

// The BSD and System V forms, which glibc implements without calling the above.

static int change_first_word(int how, int mask)
{
    sigset_t set, old;
    sigemptyset(&set);
    signals_store(&set, (unsigned)mask);
    return sigprocmask(how, &set, &old) ? -1 : (int)signals_in(&old);
}

static int change_one(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    return sigaddset(&set, number) ? -1 : sigprocmask(how, &set, NULL);
}

EXPORT int sigblock(int mask)
{
    return change_first_word(SIG_BLOCK, mask);
}

EXPORT int sigsetmask(int mask)
{
    return change_first_word(SIG_SETMASK, mask);
}

EXPORT int sighold(int number)
{
    return change_one(SIG_BLOCK, number);
}

EXPORT int sigrelse(int number)
{
    return change_one(SIG_UNBLOCK, number);
}

#if !__GLIBC_PREREQ(2, 34)
// There it blocks all signals while it sends. A sample that became pending meanwhile would swallow
// the program's signal of the same number.
EXPORT int raise(int number)
{
    if (number < 1 || number > 64 || !(signals_ours() & SIGNAL_BIT(number)))
        return REAL(raise)(number);
    return (int)REAL(syscall)(SYS_tgkill, REAL(syscall)(SYS_getpid), REAL(syscall)(SYS_gettid),
                              number);
}
#endif
