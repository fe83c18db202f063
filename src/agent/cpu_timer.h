// A POSIX timer on the calling thread's CPU clock, and that clock's parts. Signal-safe.
// The kernel looks at such timers only at its tick.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// One that nothing sends.
#ifdef SIGSTKFLT
#define CPU_TIMER_USUAL_SIGNAL SIGSTKFLT
#else // MIPS has no such signal
#define CPU_TIMER_USUAL_SIGNAL SIGVTALRM
#endif

// The signal of timers, and of O_ASYNC too. It is that one unless changed before the first use:
// the kernel never sends that and programs hardly use it, unlike SIGPROF, which -pg claims from
// inside libc, where no wrapper sees it.
extern int cpu_timer_signal;

struct cpu_timer {
    bool open;
    int id;
};

struct cpu_ticks {
    uint64_t user, kernel; // as the tick accounts: each goes wholly to the mode that it interrupted
    uint64_t exact;        // the CPU clock
    uint64_t sleeps;
};

// Returns 0 or an error number. The timer is not running yet.
int cpu_timer_open(struct cpu_timer *timer);
void cpu_timer_set(struct cpu_timer *timer, uint64_t first, uint64_t interval);
void cpu_timer_close(struct cpu_timer *timer);
bool cpu_timer_sent(const siginfo_t *info);

struct cpu_ticks cpu_ticks_read(void);
// The exact CPU time of a thread of this process; 0 names the caller.
uint64_t cpu_time_of_thread(pid_t tid);
