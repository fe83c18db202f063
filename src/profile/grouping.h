// The items of a vector, in order of the parts that their threads belong to.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct grouping {
    size_t *starts; // of each part in `order`, and the end
    size_t *order;  // indexes
};

// Each item starts with its thread. `part_of` has a number below `parts` for each of those, or
// NONE; if it is NULL, each thread is a part.
struct grouping grouping_create(const void *items, size_t count, size_t size,
                                const uint32_t *part_of, size_t parts);
struct grouping grouping_of_threads(size_t count, const uint32_t *part_of, size_t parts);
void grouping_drop(struct grouping *grouping);

#define GROUPING_OF(vector, part_of, parts) \
    grouping_create((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), part_of, parts)

// Makes `part` the vector of the items of `whole` that are in that part.
#define GROUPING_TAKE(grouping, index, whole, part)                                             \
    do {                                                                                        \
        (part)->count = 0;                                                                      \
        for (size_t at = (grouping)->starts[index]; at < (grouping)->starts[(index) + 1]; at++) \
            *VECTOR_ADD(part) = (whole)->items[(grouping)->order[at]];                          \
    } while (0)
