// Draws a function's jumps beside its instructions.
#pragma once

#include "binary/flow.h"

enum {
    ARROW_LANES = 6
};

// A string has a column for each lane, the nearest last, and one for the heads.
struct arrow_row {
    char above[ARROW_LANES + 2]; // for a line that is put in before the instruction
    char beside[ARROW_LANES + 2];
};

// One row for each operation, which the caller frees. A jump that finds no lane has only a head.
struct arrow_row *arrows_draw(const struct flow *flow);
