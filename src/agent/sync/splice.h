// Turns a thread's stack into that of the program as it was written. Signal-safe; call with all
// signals blocked, unless one says otherwise.
#pragma once

#include "agent/sync/member.h"

// Frames of the program's that lie between two of a runtime's.
struct segment {
    size_t start, end;
};

// Before the others.
void splice_configure(void);
// Folds the runtime's frames, and goes on through tasks and regions. False if there is no memory.
bool splice_stack(struct member *member, struct stack *stack);
// Walks the calling thread's stack from `caller`, and finds its frames up to the body that runs.
struct segment splice_find_segment(const struct caller *caller, const struct site *site);

// These two block signals by themselves.

// Keeps the frames from which the calling thread's idle workers will hang.
void splice_note_trunk(struct caller caller);
// Where the runtime that has called `caller` returns to the program, or 0.
uint64_t splice_find_return(struct caller caller);
