// The least, the mean, the most and the standard deviation of each measure, for each row and each
// group of threads. A thread that lacks the row counts as 0.
#pragma once

#include "views/measures.h"

// Zero is empty.
struct statistics {
    const struct measures *measures;
    struct map groups, places;      // give their places in the next two
    VECTOR(uint32_t) members;       // for each measure, the threads in which nothing is a number
    VECTOR(struct moments) moments; // for each measure
    double *nothing;                // what each measure then is
    double *scratch;
};

// `measures` must outlive it.
struct statistics statistics_create(const struct measures *measures);
// Call it once for each thread.
void statistics_enrol(struct statistics *statistics, uint32_t group, uint32_t thread);
// Counts a row of the thread's own table toward `place`.
void statistics_add(struct statistics *statistics, uint32_t place, uint32_t group, uint32_t thread,
                    const struct table *table, size_t row);
void statistics_add_columns(const struct statistics *statistics, struct table *table);
void statistics_add_cells(const struct statistics *statistics, struct table *table, uint32_t place,
                          uint32_t group);
void statistics_drop(struct statistics *statistics);
