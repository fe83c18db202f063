// The measurement of OpenMP's constructs, POSIX locks and MPI calls, as the rest of the agent sees
// it. Signal-safe; call with all signals blocked, unless one says otherwise. They cost next to
// nothing in a program that uses neither.
#pragma once

#include "agent/thread.h"

// Bits of `enum interception`; 0 in a process that is not recorded.
extern unsigned sync_interception;

void sync_configure(const struct settings *settings);
// In the child of a fork: the first at once, and the second when its recording has begun.
void sync_forget_other_threads(void);
void sync_after_fork(void);
// The pool that a thread will work for if the calling one creates it now, or NULL. Any mask will
// do.
struct member *sync_pool_of_new_thread(void);
// Both by the thread itself.
void sync_begin_thread(struct member *pool);
void sync_end_thread(void);
// Records the sums of all threads, and gives the time up to which they reach.
uint64_t sync_flush(void);
// When the program has begun or ended a pause. It blocks signals by itself.
void sync_note_pause(void);

// After a dlclose, and before the program forbids that counter. Any mask will do.
void sync_note_unload(void);
void sync_avoid_cycle_counter(void);

// For each signal of the sampler.
void sync_keep_up(uint64_t time, bool is_paused);
// For each sample of the calling thread: see blame.h and splice.h.
uint64_t sync_blame(uint64_t weight);
bool sync_splice(struct stack *stack);
