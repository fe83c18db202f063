// Sets of numbers or times, as lists of ranges. Zero is the empty set.
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "base/vector.h"

// `end` is not in it.
struct range {
    uint64_t start, end;
};

struct ranges {
    VECTOR(struct range) each;
};

// Sorts them, and makes one of those that touch.
void ranges_join(struct ranges *ranges);
// The rest take joined ones. Lowers `*until` to the next start or end after `number`.
bool ranges_hold(const struct ranges *ranges, uint64_t number, uint64_t *until);
void ranges_invert(struct ranges *ranges);
void ranges_intersect(struct ranges *ranges, const struct ranges *other);
// Adds a list such as 0,2-5.
void ranges_describe(struct text *out, const struct ranges *ranges);
void ranges_drop(struct ranges *ranges);
