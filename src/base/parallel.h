// Runs independent jobs on all the processors that this process may use.
#pragma once

#include <stddef.h>

// Calls `job(context, i)` once for each i below `count`, and returns when all have.
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);
