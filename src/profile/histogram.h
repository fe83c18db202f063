// A profile's totals by period or by processor, all at once: what --time or --cpu would keep of
// each.
#pragma once

#include "profile/calltree.h"

struct histogram {
    VECTOR(uint64_t) numbers; // of each place: its processor, or its start divided by the width
    struct weights weights;   // the totals equal the self weights
};

// The profile has a tape. `width` is in nanoseconds, or 1 for a tape by processor.
struct histogram histogram_of(const struct profile *profile, uint64_t width);
void histogram_drop(struct histogram *histogram);
