// Fits an offset and a drift to readings of two clocks. docs/mpi.md gives the method.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"
#include "format/mpi.h"

// What two free-running quartz clocks are taken to stay within, where that was not measured.
#define CLOCK_MAX_DRIFT 2e-4

struct clock_sample {
    struct clock_point point;
    uint32_t series; // of those that were taken together
};

// All readings of one clock against another.
struct clock_pair {
    uint64_t clock, other; // keys
    size_t window;         // of the median
    VECTOR(struct clock_sample) samples;
};

// Zero is empty.
struct clock_pairs {
    VECTOR(struct clock_pair) each;
    struct map index;
};

// At its time t, a clock is ahead by offset + drift * (t - time). Nanoseconds.
struct clock_line {
    int64_t time, offset;
    double drift;
    double error; // the most by which that may be off
};

// False for numbers so large that sums of them could overflow.
bool clock_point_is_sane(struct clock_point point);
// Finds or adds it. Valid until the next call.
struct clock_pair *clock_pairs_get(struct clock_pairs *pairs, uint64_t clock, uint64_t other);
void clock_pairs_drop(struct clock_pairs *pairs);
// It must have a sample. The error holds from `from` to `to`, if the drift is steady.
struct clock_line clock_fit(const struct clock_pair *pair, int64_t from, int64_t to);
