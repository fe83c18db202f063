// Turns a sampler's signals into CPU time. Signal-safe; only the sampler's own thread calls it.
#pragma once

#include "agent/sampler.h"

// Adds the time since the last call to `weights`. `own_time` is how much of it the last handler
// took. Returns the number of periods whose place in the program is not known.
uint64_t weighing_collect(struct sampler *sampler, bool timer_rang, uint64_t own_time,
                          uint64_t *weights);
// Whether the perf clock has ended enough periods for a sample.
bool weighing_is_due(const struct sampler *sampler);
