// Tells the reader of a profile where not to trust it.
#pragma once

#include "base/sys.h"
#include "profile/profile.h"

enum {
    NOTABLE_CPU = 50 * NS_PER_MS, // less missing time than this gets no warning
    FEW_SAMPLES = 100
};

// Adds warnings about too few samples, partial stacks and time that has no place.
void quality_warn(struct profile *profile);
