// How often the sums of constructs and calls are written. Signal-safe.
#pragma once

#include <sys/param.h>

#include "agent/recording.h"
#include "format/budget.h"

enum {
    INTERVAL_LEAST = 25 * NS_PER_MS,
    INTERVAL_MOST = 2 * NS_PER_SECOND,
    INTERVAL_SHARE = 64,
};

// The intervals grow with the run's age, to keep a long run's file small.
static inline uint64_t interval_at(uint64_t age)
{
    return MIN(MAX(age / INTERVAL_SHARE, INTERVAL_LEAST), INTERVAL_MOST)
           << budget_halvings(recording_file());
}
