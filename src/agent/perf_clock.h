// A perf event that signals the calling thread each time it has run for a period. Signal-safe.
// The ring's mapping keeps the event alive, so no descriptor stays open.
#pragma once

#include <linux/perf_event.h>
#include <signal.h>

#include "format/records.h"

struct perf_clock {
    struct perf_event_mmap_page *ring; // NULL when closed
};

// Signals merge, so the ring is what counts the periods.
struct perf_periods {
    uint64_t user, kernel;
    bool overflowed; // there were more than the ring holds
};

// `kind` is SAMPLER_SIGTRAP or SAMPLER_PERF. Returns 0 or an error number. A `period` of 0 only
// tests whether this would work.
int perf_clock_open(struct perf_clock *clock, enum sampler_kind kind, bool with_kernel,
                    uint64_t period);
struct perf_periods perf_clock_drain(struct perf_clock *clock);
// How many periods have ended since the last drain, roughly.
uint64_t perf_clock_waiting(const struct perf_clock *clock);
void perf_clock_close(struct perf_clock *clock);
// Whether any perf clock of this process sent the signal.
bool perf_clock_sent(const siginfo_t *info);
