// An interrupt arrives some instructions after its cause, which the processor may still know.
// Signal-safe.
#pragma once

#include "unwind/walk.h"

// The innermost frame of a walk, moved to the run-time address `cause` if that is in the same
// function: the callers are known for no other. `cause` may be 0.
uint64_t skid_undo(struct walker *walker, uint64_t leaf, uint64_t cause);
