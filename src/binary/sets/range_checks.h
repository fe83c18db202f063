// Before it reads its table, a switch on Arm compares its index with a number and branches away if
// that is higher. The number thus tells how long the table is.
#pragma once

#include "binary/tracking.h"

enum {
    RANGE_COMPARED = 32, // holds the last comparison's register as `base`, and its number
    RANGE_CHECKED = 33,  // holds the `count` that the last branch left possible
};

static inline void range_compare(struct held *registers, uint32_t index, uint32_t number)
{
    registers[RANGE_COMPARED] = (struct held){number, index, .kind = HELD_CONSTANT};
}

// After a branch on a condition, as both A32 and A64 number those.
static inline void range_branch(struct held *registers, uint32_t condition)
{
    enum {
        HIGHER_OR_SAME = 1, // each with its opposite
        HIGHER = 4
    };
    struct held compared = registers[RANGE_COMPARED];
    uint32_t pair = condition / 2;
    if (compared.kind == HELD_CONSTANT && (pair == HIGHER || pair == HIGHER_OR_SAME))
        registers[compared.base] = registers[RANGE_CHECKED] =
            (struct held){.count = (uint32_t)compared.number + (pair == HIGHER)};
}
