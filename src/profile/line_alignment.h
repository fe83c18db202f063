// Pairs the lines of two versions of a function, as `diff` would if it knew only what each line
// looks like. Lines keep their order, and their distance where nothing speaks against it.
#pragma once

#include <stdbool.h>

#include "base/vector.h"

// What is known of a line that has code.
struct line_print {
    uint32_t line;
    bool starts_function;
    uint64_t code; // a bit for each trait of its instructions
    uint64_t text; // a hash; 0 if it is not known
};

struct line_prints {
    VECTOR(struct line_print) each;
};

struct line_pair {
    uint64_t before, after;
};

// Zero is empty.
struct line_alignment {
    VECTOR(struct line_pair) pairs; // rising
};

// Sorts them, and makes one of those of a line.
void line_prints_settle(struct line_prints *prints);
void line_prints_drop(struct line_prints *prints);

// Both must be settled.
struct line_alignment line_alignment_find(const struct line_prints *before,
                                          const struct line_prints *after);
bool line_alignment_has(const struct line_alignment *alignment, uint32_t line);
// A line between two pairs moves with the earlier. 0 if that leaves it no room.
uint32_t line_alignment_map(const struct line_alignment *alignment, uint32_t line);
void line_alignment_drop(struct line_alignment *alignment);
