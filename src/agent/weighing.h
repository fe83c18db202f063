// Turns a sampler's signals into CPU time. Signal-safe; only the sampler's own thread calls it.
#pragma once

#include "agent/sampler.h"

enum bell {
    BELL_PERF,
    BELL_TICK,
    BELL_OWN_TICK, // which fell in the delivery of the perf clock's signal
};

// Adds the time since the last call to `weights`. `own_time` is how much of it the last handler
// took. Returns the number of periods whose place in the program is not known.
uint64_t weighing_collect(struct sampler *sampler, enum bell bell, uint64_t own_time,
                          uint64_t *weights);
// Whether the perf clock has ended enough periods for a sample.
bool weighing_is_due(const struct sampler *sampler);
