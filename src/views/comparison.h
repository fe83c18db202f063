// --baseline for any view: it is built for each run, and the rows are lined up.
#pragma once

#include "profile/counterparts.h"
#include "views/significance.h"

// Zero is empty.
struct comparison {
    VECTOR(struct profile *) runs; // owned; each holds one experiment
    struct sides sides;
    struct counterparts counterparts;
};

// What stands for the wall time where a metric may.
#define COMPARISON_WALL "wall"

// Call it once the runs are loaded. The first `current` are held against the rest.
void comparison_prepare(struct comparison *comparison, size_t current);
// Like `view_build`, with --by and --stats. The comparison must outlive the table.
struct error *comparison_build(struct comparison *comparison, const struct view *view,
                               const struct query *query, struct table *table);
// That of a metric over the whole of each run, and the type of its values.
struct error *comparison_total(const struct comparison *comparison, const char *metric,
                               struct verdict *verdict, enum value_type *type);
void comparison_drop(struct comparison *comparison);
