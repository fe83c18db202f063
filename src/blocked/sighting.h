// What /proc shows of another process's thread at one moment. Looking does not wake it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum sighted_state {
    SIGHTED_RUNNABLE, // on a processor, or waiting for one
    SIGHTED_ASLEEP,
    SIGHTED_DEAD, // but its process goes on, or has not been waited for
};

// The scheduler's counts are exact while the thread sleeps, and lag otherwise.
struct sighting {
    uint64_t time;
    uint64_t cpu, run_delay, turns;
    enum sighted_state state;
    int denial;       // why the place of a sleep is not known, or 0
    long system_call; // negative outside one
    uint64_t sp, pc;
};

static inline bool sighting_is_same_sleep(const struct sighting *a, const struct sighting *b)
{
    return a->state == SIGHTED_ASLEEP && b->state == SIGHTED_ASLEEP && a->turns == b->turns &&
           a->sp == b->sp && a->pc == b->pc;
}

struct thread_view {
    pid_t pid, tid;
    int counts, place; // descriptors; negative where each look must open the file again
};

struct thread_view thread_view_open(pid_t pid, pid_t tid);
// False once the thread is gone.
bool thread_view_look(const struct thread_view *view, struct sighting *sighting);
void thread_view_drop(struct thread_view *view);
