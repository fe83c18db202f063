// The parts of `report` for --baseline and --fail-above.
#pragma once

#include "cli/query.h"
#include "views/comparison.h"

// What --fail-above asks for.
struct threshold {
    const char *text;   // as it was typed; NULL if it was not
    double share;       // of the baseline's total
    const char *metric; // may be COMPARISON_WALL
};

// Checks both options. Takes `wall`, which no table has, out of the query.
struct error *baseline_read(const struct invocation *call, const struct view *view,
                            struct query *query, struct threshold *threshold);
// Loads each experiment and each baseline by itself, with the filters.
struct error *baseline_load(struct comparison *comparison, const struct invocation *call,
                            char *const *experiments, size_t count, unsigned naming);
// The same without a baseline, and whatever the runs know of the kernel.
struct error *baseline_load_each(struct comparison *comparison, const struct invocation *call,
                                 char *const *experiments, size_t count, unsigned naming);
// Loads the same again, to name it otherwise.
struct error *baseline_reload(struct comparison *comparison, const struct invocation *call,
                              unsigned naming);
// Gives the table a title with the change of the metric's total, and a legend.
struct error *baseline_explain(const struct comparison *comparison, const char *metric,
                               struct table *table);
// Adds "rose by 50.0%, from 1.000 s to 1.500 s", or the like.
void baseline_describe(struct text *out, const struct verdict *verdict, enum value_type type);

// Says how the total stands to the threshold, and sets `*status` if it is above. Fails if there is
// too little data to tell. It may reload the comparison.
struct error *threshold_check(struct comparison *comparison, const struct invocation *call,
                              const struct threshold *threshold, int *status);
