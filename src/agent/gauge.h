// One event in one thread: its counters, and a count that goes on when they are replaced.
// Signal-safe. Zero is closed.
#pragma once

#include "agent/counter.h"

struct gauge {
    struct counter units[EVENT_MAX_UNITS], tally;
    struct counter_reading earlier; // of counters that were closed since
};

// Opens what is not open, with descriptors that the caller must keep from the program. Returns 0
// or an error number; a tally may then be counting all the same.
int gauge_open(struct gauge *gauge, const struct event_spec *spec, uint64_t period,
               bool may_use_sigtrap, pid_t tid);
// Closes the counters that signal. A period can only change by opening them again.
void gauge_silence(struct gauge *gauge, bool is_own_thread);
void gauge_close(struct gauge *gauge, bool is_own_thread);

static inline bool gauge_rings(const struct gauge *gauge)
{
    return gauge->units[0].page;
}

struct counter_news gauge_drain(struct gauge *gauge, uint64_t tick);
// Whether `gauge_read` is up to date without a context switch first.
bool gauge_is_live(const struct gauge *gauge);
// The times mean nothing where there is a tally, which always counts.
struct counter_reading gauge_read(const struct gauge *gauge, bool is_own_thread);
