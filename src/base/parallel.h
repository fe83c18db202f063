// Runs independent jobs on all the processors that this process may use.
#pragma once

#include <stddef.h>

// The most jobs that run at once.
size_t parallel_width(void);
// Makes that a given number, or for 0 that of the processors again.
void parallel_set_width(size_t width);
// Calls `job(context, i)` once for each i below `count`, and returns when all have.
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);
