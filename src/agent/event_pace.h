// Chooses the period of one event in one thread, a few samples at a time. Signal-safe.
#pragma once

#include <stdatomic.h>

#include "agent/event_spec.h"

enum {
    PACE_WINDOW = 32 // signals from one choice to the next, unless they are rare
};

// What happened since the last choice. Times are nanoseconds.
struct pace_window {
    uint64_t events, signals;
    uint64_t cpu;     // the thread's, less what Sonde is known to have taken
    uint64_t handler; // for this event's samples
    bool was_throttled;
    bool has_moved; // the program, between two signals of any cause
};

struct pace {
    uint64_t period;
    uint64_t events;   // in all windows
    bool is_overruled; // its fixed period cost too much
};

// What all threads of a process share.
struct pace_budget {
    uint64_t interval;      // between two samples, at the sampling rate
    _Atomic int64_t credit; // time that fixed periods may still take beyond Sonde's usual share
};

void pace_budget_init(struct pace_budget *budget, uint64_t rate);
// True if the period changed.
bool pace_choose(struct pace *pace, const struct event_spec *spec, const struct pace_window *window,
                 struct pace_budget *budget);
// The first prime from `number` on, which no loop is likely to be in step with. 1 stays.
uint64_t pace_prime(uint64_t number);
