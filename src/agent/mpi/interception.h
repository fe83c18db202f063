// The measurement of MPI calls, as the rest of the agent sees it. It costs next to nothing in a
// program without MPI.
#pragma once

#include "agent/settings.h"
#include "agent/stack.h"

extern _Atomic bool interception_is_on;
extern bool interception_traces;

// Once the recording has started, or has been found not to be for this process.
void interception_configure(const struct settings *settings, bool is_recorded);
// For each object that the loader is about to initialise.
void interception_note_load(void);

// Whether there has been one.
bool interception_has_calls(void);

// These are signal-safe, and want all signals blocked.

// The child of a fork is no rank, and may not touch its parent's sums.
void interception_after_fork(void);
void interception_end_thread(void);
// Records the sums of all threads, as of `time`.
void interception_flush(uint64_t time);
// For each signal of the sampler.
void interception_keep_up(uint64_t time, bool is_paused);
// Puts the call in the place of the library's frames, in a stack of the calling thread. False if
// there is no memory.
bool interception_fold(struct stack *stack);
