// The wrapper of libc's syscall(), by which programs reach the kernel behind the other wrappers.
#include <errno.h>
#include <linux/seccomp.h>

#include "agent/agent.h"
#include "agent/arch.h"
#include "agent/interpose.h"
#include "agent/seccomp.h"
#include "agent/signals.h"

#if !__GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags);
#endif

struct kernel_action {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} __attribute__((packed, aligned(sizeof(long))));

static long as_libc_returns(long result)
{
    if (!sys_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

static long call_plainly(long number, long a, long b, long c, long d, long e, long f)
{
    return as_libc_returns(sys_call(number, a, b, c, d, e, f));
}

static struct kernel_action to_kernel(const struct sigaction *action)
{
    return (struct kernel_action){action->sa_handler, (unsigned)action->sa_flags,
                                  action->sa_restorer, signals_in(&action->sa_mask)};
}

static struct sigaction from_kernel(const struct kernel_action *action)
{
    struct sigaction converted = {.sa_handler = action->handler,
                                  .sa_flags = (int)action->flags,
                                  .sa_restorer = action->restorer};
    signals_store(&converted.sa_mask, action->mask);
    return converted;
}

// Unlike libc's, these two keep the program's restorer and accept libc's private signals.
static int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct kernel_action wanted = action ? to_kernel(action) : (struct kernel_action){0}, had = {0};
    long result = call_plainly(SYS_rt_sigaction, number, action ? (long)&wanted : 0, (long)&had,
                               sizeof had.mask, 0, 0);
    if (!result && old)
        *old = from_kernel(&had);
    return (int)result;
}

static int set_mask(int how, const sigset_t *set, sigset_t *old)
{
    return (int)-sys_call(SYS_rt_sigprocmask, how, (long)set, (long)old, sizeof(uint64_t), 0, 0);
}

static long change_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    struct sigaction wanted = action ? from_kernel(action) : (struct sigaction){0}, had;
    int result = signals_change_action(number, action ? &wanted : NULL, &had, set_action);
    if (!result && old)
        *old = to_kernel(&had);
    return result;
}

static long call_wrapper(long number, long a, long b, long c, long d, long e)
{
    switch (number) {
    case SYS_rt_sigaction:
        return change_action((int)a, (const void *)b, (void *)c);
    case SYS_rt_sigprocmask:
        return as_libc_returns(-signals_change_mask((int)a, (const void *)b, (void *)c, set_mask));
    case SYS_sigaltstack:
        return sigaltstack((const void *)a, (void *)b);
    case SYS_execve:
        return execve((const void *)a, (void *)b, (void *)c);
    case SYS_execveat:
        return execveat((int)a, (const void *)b, (void *)c, (void *)d, (int)e);
    default:
        return prctl((int)a, b, c, d, e);
    }
}

// Programs test whether memory is readable with these very calls, and expect EFAULT.
static bool is_usable(long pointer, size_t size)
{
    return !pointer || sys_range_is_readable((unsigned long)pointer, size);
}

static bool needs_wrapper(long number, long a, long b, long c, long d)
{
    switch (number) {
    case SYS_rt_sigaction:
        return d == sizeof(uint64_t) && is_usable(b, sizeof(struct kernel_action)) &&
               is_usable(c, sizeof(struct kernel_action));
    case SYS_rt_sigprocmask:
        return d == sizeof(uint64_t) && is_usable(b, sizeof(uint64_t));
    case SYS_sigaltstack:
        return is_usable(b, sizeof(stack_t));
    case SYS_execve:
        return a && is_usable(a, 1);
    case SYS_execveat:
        return b && is_usable(b, 1);
    case SYS_prctl:
        return (int)a == PR_SET_SECCOMP || (int)a == PR_SET_TSC;
    default:
        return false;
    }
}

CHOOSER void *syscall_choose(long number, long a, long b, long c, long d)
{
    if (needs_wrapper(number, a, b, c, d))
        return call_wrapper;
    if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
        seccomp_expect_filter((const void *)c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && !(int)b && !c)
        seccomp_expect_strict_mode(); // with arguments it is a probe, and fails
    else if (number == SYS_exit_group)
        agent_settle(IMAGE_EXITED);
    // Allocators call this as they start, when a lookup could call them back.
    void *next = interpose_next_if_known(INTERPOSED_syscall);
    return next ? next : (void *)call_plainly;
}

FORWARDER(syscall, syscall_choose)
