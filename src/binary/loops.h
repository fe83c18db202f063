// Finds the nest of loops in a function's blocks, irreducible ones included.
#pragma once

#include "binary/flow.h"

// Fills in the loops, and each block's. `entry` may be NONE.
void loops_find(struct flow *flow, uint32_t entry);
// How many of its blocks lead back to its header.
uint32_t loops_count_latches(const struct flow *flow, uint32_t loop);
// Hands its blocks and inner loops to the loop around it. Nothing refers to it afterwards.
void loops_dissolve(struct flow *flow, uint32_t loop);
// Adds a loop inside this one with the same header, of the ways back to that which pass only
// through its blocks that are `allowed`. False if no way does, or all do.
bool loops_split(struct flow *flow, uint32_t loop, const bool *allowed);
