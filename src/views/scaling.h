// Runs of one program in growing sizes: the views `scaling`, and `efficiency` of several.
#pragma once

#include "views/comparison.h"

// Both take the runs in the order in which they were named. They must outlive the table.
struct error *scaling_build(struct comparison *runs, bool is_weak, struct table *table);
// Adds a column for each run to the table of their sum.
struct error *scaling_add_efficiencies(const struct comparison *runs, const struct query *query,
                                       bool is_weak, struct table *table);
