// The moments of each measure and each sum, for each row and each group of members, which are
// threads or ranks. A member that lacks the row counts as 0.
#pragma once

#include "views/measures.h"
#include "views/moments.h"

// Zero is empty.
struct statistics {
    const struct measures *measures;
    const struct table *model;
    size_t measure_count;            // 0 if the table has none
    VECTOR(size_t) columns;          // those of the measures, and then of the sums
    struct map groups, places;       // give their places in the next two
    VECTOR(uint32_t) members;        // for each column, those in which nothing is a number
    VECTOR(struct gathered) spreads; // for each column
    double *nothing;                 // what each column then is
    double *scratch;
};

// Both arguments must outlive it.
struct statistics statistics_create(const struct measures *measures, const struct table *model);
// Call it once for each member, with one of its threads.
void statistics_enrol(struct statistics *statistics, uint32_t group, uint32_t thread);
// Counts a row of the member's own table toward `place`.
void statistics_add(struct statistics *statistics, uint32_t place, uint32_t group, uint32_t thread,
                    const struct table *table, size_t row);
// The same for all members at once, of a table that has only plain metrics. `spreads` are the
// row's.
void statistics_take(struct statistics *statistics, uint32_t place, const struct spread *spreads);
void statistics_add_columns(const struct statistics *statistics, struct table *table);
void statistics_add_cells(const struct statistics *statistics, struct table *table, uint32_t place,
                          uint32_t group);
void statistics_drop(struct statistics *statistics);
