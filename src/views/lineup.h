// The tables of one view for several runs, with their rows lined up by identity.
#pragma once

#include "profile/catalogue.h"
#include "views/table.h"

struct lineup_entry {
    struct member model; // the row that describes it; of no run if it is not to be shown
    uint32_t next;
};

// Entry 0 is no row. From it, `next` leads through the first table's rows in order. A row that only
// a later table has stands after the one before it there, or in a tree under its parent.
struct lineup {
    size_t count;
    struct table *tables;
    VECTOR(struct lineup_entry) entries;
    VECTOR(uint32_t) rows; // [entry * count + run], or NONE
    struct map index;
};

struct lineup lineup_create(size_t count);
// Call it for each table in turn, once that is filled.
void lineup_add(struct lineup *lineup, uint32_t run, const uint64_t *keys);
// The next to be shown, or 0 after the last; start from 0.
uint32_t lineup_next(const struct lineup *lineup, uint32_t entry);
// NULL if that run lacks the row.
const struct value *lineup_cell(const struct lineup *lineup, uint32_t entry, size_t run,
                                size_t column);
void lineup_drop(struct lineup *lineup);
