// The calls that wait for signals, or wait under a mask of their own.
#include <errno.h>

#include "agent/cpu_timer.h"
#include "agent/interpose.h"
#include "agent/perf_clock.h"
#include "agent/signals.h"

struct temporary_mask {
    sigset_t real;
    const sigset_t *set; // to pass on
    uint64_t believed_before;
    unsigned handled;
};

static void enter(struct temporary_mask *mask, const sigset_t *wanted)
{
    mask->set = wanted ? &mask->real : NULL;
    if (!wanted)
        return;
    mask->believed_before = signals_believed_blocked();
    mask->handled = signals_handled();
    signals_believe_blocked(signals_in(wanted));
    sigemptyset(&mask->real);
    signals_store(&mask->real, signals_in(wanted) & ~signals_ours());
}

// If a sample is delivered first, the old mask is back before the signal that ended the wait can
// be. That one is then still pending, and the same call again delivers it at once.
static bool must_repeat(struct temporary_mask *mask, int result)
{
    if (!mask->set)
        return false;
    bool repeat = result < 0 && errno == EINTR && mask->handled != signals_handled() &&
                  signals_pending() & ~signals_in(&mask->real) & ~signals_ours();
    mask->handled = signals_handled();
    if (!repeat)
        signals_believe_blocked(mask->believed_before);
    return repeat;
}

#define RETURN_UNDER_MASK(wanted, call) \
    struct temporary_mask mask;         \
    enter(&mask, wanted);               \
    int result;                         \
    do                                  \
        result = (call);                \
    while (must_repeat(&mask, result)); \
    return result

EXPORT int sigsuspend(const sigset_t *set)
{
    RETURN_UNDER_MASK(set, REAL(sigsuspend)(&mask.real));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *set)
{
    RETURN_UNDER_MASK(set, REAL(ppoll)(fds, count, timeout, mask.set));
}

EXPORT int pselect(int count, fd_set *reading, fd_set *writing, fd_set *failing,
                   const struct timespec *timeout, const sigset_t *set)
{
    RETURN_UNDER_MASK(set, REAL(pselect)(count, reading, writing, failing, timeout, mask.set));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
                       const sigset_t *set)
{
    RETURN_UNDER_MASK(set, REAL(epoll_pwait)(fd, events, count, timeout, mask.set));
}

// What fortified programs call for ppoll.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *set, size_t size)
{
    RETURN_UNDER_MASK(set, REAL(__ppoll_chk)(fds, count, timeout, mask.set, size));
}

#if WRAPS_GLIBC(35)
EXPORT int epoll_pwait2(int fd, struct epoll_event *events, int count,
                        const struct timespec *timeout, const sigset_t *set)
{
    RETURN_UNDER_MASK(set, REAL(epoll_pwait2)(fd, events, count, timeout, mask.set));
}
#endif

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *result, const struct timespec *timeout)
{
    sigset_t wanted = *set;
    signals_store(&wanted, signals_in(set) & ~signals_toggle());
    siginfo_t info;
    int number;
    do // ours can be pending only while a signal of the same number is kept for the program
        number = REAL(sigtimedwait)(&wanted, &info, timeout);
    while (number > 0 && signals_ours() & SIGNAL_BIT(number) &&
           (cpu_timer_sent(&info) || perf_clock_sent(&info)));
    if (number > 0 && signals_believed_blocked() & SIGNAL_BIT(number))
        signals_set_mask(signals_block_all() & ~SIGNAL_BIT(number));
    if (number > 0 && result)
        *result = info;
    return number;
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *result)
{
    return sigtimedwait(set, result, NULL);
}

EXPORT int sigwait(const sigset_t *set, int *result)
{
    int number;
    do
        number = sigtimedwait(set, NULL, NULL);
    while (number < 0 && errno == EINTR);
    if (number < 0)
        return errno;
    *result = number;
    return 0;
}
