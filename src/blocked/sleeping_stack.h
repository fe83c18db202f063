// Walks the stack of a sleeping thread where it lies.
#pragma once

#include "blocked/sighting.h"
#include "external/copied_stack.h"

// Leaves the frames in `stack`. What the `copy` from its stack pointer on lacks is read from
// `memory`, a descriptor of the process's.
enum stack_end sleeping_stack_walk(struct copied_stack *stack, const struct address_space *space,
                                   int memory, const struct sighting *sighting, struct cursor copy);
// Whether each call in the last walk can lead to its callee.
bool sleeping_stack_fits(const struct copied_stack *stack);
