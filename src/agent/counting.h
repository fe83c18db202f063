// A thread's events: samples of them, and exact counts that leave out pauses and Sonde's handler.
// Signal-safe; call with all signals blocked. Unless one says otherwise, only the thread itself
// calls these, and without -e they do nothing.
#pragma once

#include <ucontext.h>

#include "agent/event_pace.h"
#include "agent/gauge.h"
#include "base/lock.h"

struct thread;

struct counted_event {
    double phase; // see format/budget.h
    struct gauge gauge;
    struct pace pace;
    struct pace_window window;
    uint64_t window_began, window_cpu;
    uint64_t seen;           // the gauge's value, as far as it was dealt with
    uint64_t total, pending; // the program's events, and those of them that no sample has yet
    uint64_t lost;
    uint64_t down_since, down_for; // CPU time in which nothing counted it; the first is 0 while up
};

struct counting {
    struct lock lock; // against the thread that ends the image, and reads all counts
    bool is_on, was_slow;
    bool is_echo; // the last signal caused this one, and the program has not moved since
    uint64_t last_pc, last_sp;
    struct counted_event events[EVENTS_MAX];
};

// Once for each image, after the signals were taken over.
void counting_configure(void);
// For a new thread, or the one of a fork's child, which has none of its parent's counters.
void counting_reset(struct thread *thread);
void counting_start(struct thread *thread);
// Once the gate is closed, any thread may call this.
void counting_stop(struct thread *thread);

// These two enclose all else that the handler does, whose events are then not the program's.
// The first takes the samples that are due.
void counting_enter(struct thread *thread, const ucontext_t *context);
void counting_leave(struct thread *thread);
// Just before a pause begins or ends.
void counting_mark_edge(struct thread *thread);

// Records the counts so far, and tries again to open what failed.
void counting_write(struct thread *thread);
// Records them from another thread, before an exit or an exec.
void counting_write_for(struct thread *thread);
