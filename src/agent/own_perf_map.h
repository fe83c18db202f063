// Copies this process's perf map into its recording. Signal-safe; call with all signals blocked.
#pragma once

#include "agent/stack.h"

// In a new image, and in the child of a fork.
void own_perf_map_begin(void);
// After a stack was taken. What the map has by then holds for a sample of that `time`.
void own_perf_map_follow(struct stack *stack, uint64_t time);
// Before an exit or an exec, since some runtimes write it only then.
void own_perf_map_settle(void);
