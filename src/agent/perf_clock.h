// A perf event that signals the calling thread each time it has run for a period. Signal-safe.
// The ring's mapping keeps the event alive, so no descriptor stays open.
#pragma once

#include <linux/perf_event.h>
#include <signal.h>

#include "agent/kernel_chain.h"

struct perf_clock {
    struct perf_event_mmap_page *ring; // NULL when closed
    uint64_t size;                     // of the ring's data
    uint64_t drained, given;           // how far periods were counted, and chains passed on
};

enum perf_reach {
    PERF_USER_ONLY,
    PERF_KERNEL_TOO,  // with its frames
    PERF_KERNEL_LONG, // and with room for those of a long system call
};

// Signals merge, so the ring is what counts the periods.
struct perf_periods {
    uint64_t user, kernel;
    bool overflowed; // there were more than the ring holds
};

// `kind` is SAMPLER_SIGTRAP or SAMPLER_PERF. Returns 0 or an error number. A `period` of 0 only
// tests whether this would work.
int perf_clock_open(struct perf_clock *clock, enum sampler_kind kind, enum perf_reach reach,
                    uint64_t period);
struct perf_periods perf_clock_drain(struct perf_clock *clock);
// The frames of the next period that ended in the kernel, among those drained. False at the end.
bool perf_clock_next_chain(struct perf_clock *clock, struct kernel_chain *chain);
// Gives the room of all that was drained back to the kernel.
void perf_clock_release(struct perf_clock *clock);
// How many periods have ended since the last drain.
uint64_t perf_clock_waiting(const struct perf_clock *clock);
void perf_clock_close(struct perf_clock *clock);

// Other perf events ring the same way: with this as the `sig_data` of their SIGTRAP, or after this
// call, which returns 0 or an error number.
#define PERF_CLOCK_SIGNATURE UINT64_C(0x65646e6f53) // "Sonde"
int perf_clock_request_signals(int fd, pid_t tid);
// Whether any of those in this process sent the signal.
bool perf_clock_sent(const siginfo_t *info);
