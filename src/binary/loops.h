// Finds the nest of loops in a function's blocks, irreducible ones included.
#pragma once

#include "binary/flow.h"

// Fills in the loops, and each block's. `entry` may be NONE.
void loops_find(struct flow *flow, uint32_t entry);
