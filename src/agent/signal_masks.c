// Each thread's mask as the program sees it.
#include <errno.h>

#include "agent/interpose.h"
#include "agent/signals.h"
#include "base/sys.h"

static THREAD_LOCAL uint64_t believed;

// A child of vfork runs on its parent's thread-local storage, so it keeps its view apart.
static THREAD_LOCAL struct {
    pid_t pid;
    uint64_t believed;
} child;

static uint64_t change_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    SYS(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}

uint64_t signals_block_all(void)
{
    return change_mask(SIG_SETMASK, UINT64_MAX);
}

void signals_set_mask(uint64_t mask)
{
    change_mask(SIG_SETMASK, mask);
}

uint64_t signals_pending(void)
{
    uint64_t pending = 0;
    SYS(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

uint64_t signals_believed_blocked(void)
{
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

static int change(int how, const sigset_t *set, sigset_t *old)
{
    uint64_t before = signals_believed_blocked();
    sigset_t real;
    if (set && (how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK)) {
        uint64_t mask = signals_in(set);
        // First, since the real call may deliver a signal that was kept pending.
        signals_believe_blocked(how == SIG_BLOCK     ? before | mask
                                : how == SIG_UNBLOCK ? before & ~mask
                                                     : mask);
        sigemptyset(&real);
        signals_store(&real, how == SIG_UNBLOCK ? mask : mask & ~signals_ours());
        set = &real;
    }
    int error = REAL(pthread_sigmask)(how, set, old);
    if (!error && old)
        signals_store(old, signals_in(old) | before);
    return error;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = change(how, set, old);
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
