// Reads folded stacks: a line "root;...;leaf WEIGHT" for each.
#pragma once

#include "import/imported.h"

// What a weight of 1 means, which the format does not say.
struct folded_unit {
    struct imported_metric metric;
    double worth; // in the metric's own unit
};

// The text must outlive the profile. `imported_check` follows.
struct error *folded_read(struct imported *profile, struct cursor text, struct folded_unit unit);
