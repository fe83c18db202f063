#include "agent/call_kinds.h"

#include <linux/futex.h>

#include "base/sys.h"

bool call_is_interruptible(long number, long second_argument)
{
    switch (number) {
#ifdef SYS_futex_time64
    case SYS_futex_time64:
#endif
    case SYS_futex:
        return (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT ||
               (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
#ifdef SYS_open
    case SYS_open:
#endif
#ifdef SYS_accept
    case SYS_accept:
#endif
#ifdef SYS_recv
    case SYS_recv:
    case SYS_send:
#endif
#ifdef SYS_socketcall
    case SYS_socketcall:
    case SYS_waitpid:
#endif
#ifdef SYS_fcntl64
    case SYS_fcntl64:
    case SYS_sendfile64:
#endif
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_ioctl:
    case SYS_openat:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_mq_timedreceive:
    case SYS_mq_timedsend:
        return true;
    default:
        return false;
    }
}

enum arch_sleep call_sleep_kind(long number, long second_argument, long third_argument)
{
    (void)third_argument;
    switch (number) {
    case SYS_clock_nanosleep:
        return second_argument & TIMER_ABSTIME ? ARCH_SLEEP_REPEATS : ARCH_SLEEP_CONTINUES;
    case SYS_futex: // this one has a deadline
        return (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? ARCH_SLEEP_REPEATS
                                                                       : ARCH_NO_SLEEP;
#ifdef SYS_poll
    case SYS_poll:
        return (int)third_argument < 0 ? ARCH_SLEEP_REPEATS : ARCH_SLEEP_CONTINUES;
    case SYS_pause:
        return ARCH_SLEEP_REPEATS;
#endif
    case SYS_nanosleep:
        return ARCH_SLEEP_CONTINUES;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_ppoll: // these three have written back the time that is left
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return ARCH_SLEEP_REPEATS;
    default:
        return ARCH_NO_SLEEP;
    }
}
