// One process whose time off the processor is measured, and the data file that this goes to.
#pragma once

#include "agent/schedule.h"
#include "blocked/census.h"
#include "blocked/observed_memory.h"
#include "blocked/off_time.h"

// What all observed processes share.
struct observer {
    const struct settings *settings;
    struct record_image common;
    struct code_files files;
    struct copied_stack *stack;
    bool is_quiet;            // no thread has been seen to fall asleep for a while
    bool holds[PAUSE_CAUSES]; // those that a process's own sampler does not record
};

struct observed_thread {
    struct thread_view view;
    struct record_thread start;
    struct lane *lane; // NULL until there is something to write
    struct off_time off;
    uint32_t path;               // where it was last seen asleep; 0 if that is not known
    uint64_t blocked, preempted; // up to the last sighting, and not written yet
};

struct observed {
    pid_t pid;
    struct observer *observer;
    struct record_image image;
    struct image_log *log; // NULL until there is something to write, and if that failed
    bool is_open;
    VECTOR(struct observed_thread) threads;
    uint64_t threads_so_far;
    bool holds[PAUSE_CAUSES]; // as written
    struct observed_memory memory;
};

// `since` is the last time at which it could have been seen, and was not.
struct observed *observed_create(struct observer *observer, const struct newborn *process,
                                 uint64_t since);
// Does nothing if it has that thread. Waits from before `since` count only if it `is_new`.
void observed_add_thread(struct observed *process, const struct newborn *thread, uint64_t since,
                         bool is_new);
// The same for all that /proc lists.
void observed_add_all_threads(struct observed *process, uint64_t since, bool are_new);
// Looks at each thread, and drops those that have ended. True if any has begun another sleep.
bool observed_look(struct observed *process);
void observed_flush(struct observed *process, uint64_t time);
void observed_destroy(struct observed *process, uint64_t time);
