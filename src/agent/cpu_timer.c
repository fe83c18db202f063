#include "agent/cpu_timer.h"

#include <sys/resource.h>
#include <time.h>

#include "base/sys.h"

// The kernel's encoding of CPU clocks, from include/linux/posix-timers.h.
enum cpu_clock {
    CLOCK_ALL_TICKS,
    CLOCK_USER_TICKS,
    CLOCK_EXACT
};
enum {
    CLOCK_OF_THREAD = 4,
    SIGNATURE = 0x536f6e64
};

int cpu_timer_signal = CPU_TIMER_USUAL_SIGNAL;

static clockid_t thread_clock(pid_t tid, enum cpu_clock which)
{
    return (clockid_t)(~(unsigned)tid << 3 | CLOCK_OF_THREAD | which);
}

int cpu_timer_open(struct cpu_timer *timer)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = cpu_timer_signal,
                             .sigev_value.sival_int = SIGNATURE,
                             ._sigev_un._tid = sys_gettid()};
    int error = (int)-SYS(SYS_timer_create, thread_clock(0, CLOCK_ALL_TICKS), &event, &timer->id);
    timer->open = !error;
    return error;
}

static struct timespec as_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}

void cpu_timer_set(struct cpu_timer *timer, uint64_t first, uint64_t interval)
{
    struct itimerspec times = {.it_interval = as_timespec(interval),
                               .it_value = as_timespec(first)};
    SYS(SYS_timer_settime, timer->id, 0, &times, NULL);
}

void cpu_timer_close(struct cpu_timer *timer)
{
    if (timer->open)
        SYS(SYS_timer_delete, timer->id);
    timer->open = false;
}

bool cpu_timer_sent(const siginfo_t *info)
{
    enum {
        USUAL_SI_TIMER = -2 // MIPS has another number, which QEMU does not use
    };
    return info->si_signo == cpu_timer_signal &&
           (info->si_code == SI_TIMER || info->si_code == USUAL_SI_TIMER) &&
           info->si_value.sival_int == SIGNATURE;
}

struct cpu_ticks cpu_ticks_read(void)
{
    // In this order a tick between the two can only make the kernel's part seem to shrink.
    uint64_t all = sys_clock(thread_clock(0, CLOCK_ALL_TICKS));
    uint64_t user = sys_clock(thread_clock(0, CLOCK_USER_TICKS));
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct cpu_ticks){.user = user,
                              .kernel = all > user ? all - user : 0,
                              .exact = cpu_time_of_thread(0),
                              .sleeps = (uint64_t)usage.ru_nvcsw};
}

uint64_t cpu_time_of_thread(pid_t tid)
{
    return sys_clock(thread_clock(tid, CLOCK_EXACT));
}
