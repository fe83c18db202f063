// Which parts of a run are recorded. Signal-safe.
//
// Three things decide: the window of --delay and --duration; each process's own state, from
// --paused and sonde.h; and the switch of --toggle, which inverts that state in all processes.
#pragma once

#include <stdatomic.h>

#include "agent/settings.h"

// In memory that a recording's processes share. Where one cannot reach it, it has its own.
struct toggle {
    uint64_t job;
    _Atomic uint64_t state;
};

// Times are this process's monotonic ones.
struct schedule {
    uint64_t begin, end, real_offset;
    struct toggle *toggle, own_toggle;
};

// Makes the shared switch, which lasts while any process uses it. Returns 0 or an error number.
int schedule_create_toggle(struct settings *settings);
// The schedule must stay in place afterwards.
void schedule_init(struct schedule *schedule, const struct settings *settings);
// A signal to a process group reaches many processes, and counts once. `held_since` is when
// this one may have been sent, if it had to wait; else 0.
void schedule_flip(struct schedule *schedule, uint64_t held_since);
// `time` may lie a little in the past.
bool schedule_is_inverted(const struct schedule *schedule, uint64_t time);

static inline bool schedule_is_paused(const struct schedule *schedule, bool own_state,
                                      uint64_t time)
{
    return time < schedule->begin || time >= schedule->end ||
           own_state != schedule_is_inverted(schedule, time);
}
