// A perf event of one thread that is read through its mapping, which also keeps it alive: the
// program never meets a descriptor of it. Signal-safe. Zero is closed.
#pragma once

#include <sys/types.h>

#include "agent/event_spec.h"

struct counter_reading {
    uint64_t value;
    uint64_t enabled, running; // for how long it was wanted, and had a counter
};

struct counter {
    struct perf_event_mmap_page *page;
    struct counter_reading sampled; // at its latest sample
    uint64_t throttled_at, throttled_for;
};

// What a ring held.
struct counter_news {
    bool rang, was_throttled;
    uint64_t address; // of the last sample, if that was in user mode; else 0
};

// Both open a descriptor for a moment, and return 0 or an error number.
// This one signals the thread at the end of each period.
int counter_open(struct counter *counter, const struct event_spec *spec, uint64_t unit,
                 uint64_t period, bool by_sigtrap, pid_t tid);
// The kernel shows the count of a software event only in its samples. So a tally takes one of
// every event, silently, into a ring that overwrites itself.
int counter_open_tally(struct counter *tally, const struct event_spec *spec, pid_t tid);
void counter_close(struct counter *counter);

uint64_t counter_read_tally(const struct counter *tally);
// Adds to `news`. A counter stays throttled for one `tick` of the thread's time at most.
void counter_drain(struct counter *counter, uint64_t tick, struct counter_news *news);
// Whether its own thread reads the present count. Else that is as of its last sample or switch.
bool counter_is_live(const struct counter *counter);
struct counter_reading counter_read(const struct counter *counter, bool is_own_thread);

// Adds the reading of another kind of core's counter, which was wanted for the same time.
void counter_join(struct counter_reading *sum, struct counter_reading unit);
// `running`, or `enabled` if the gap is only that between starting or reading several counters.
uint64_t counter_time_running(struct counter_reading reading);
