// The metric columns of the tables that are made from a forest, and its flat table.
#pragma once

#include "serve/forest.h"

// Whose numbers are shown, and the metric that orders them.
struct scales {
    struct forest *forest;
    size_t run;
    uint32_t metric;
};

// The place of that metric among the forest's.
static inline size_t scales_column(const struct scales *scales)
{
    return scales->run * scales->forest->metric_count + scales->metric;
}

// M.self and M.total of each metric, and their `.base` if there is a baseline to compare with.
void scales_add_columns(const struct scales *scales, struct table *table);
// Each has a weight for each of the forest's metrics. `self` may be NULL for none.
void scales_add_cells(const struct scales *scales, struct table *table, const uint64_t *self,
                      const uint64_t *total);
// Whether those cells would show anything.
bool scales_show(const struct scales *scales, const uint64_t *total);
// Adds the derived metrics, and then does what `view_finish` does.
struct error *scales_finish(const struct scales *scales, const struct query *query,
                            struct table *table);

// A row for each function, loop or module, with the columns of a frame and the metrics. `search` is
// a part of the function's name, or NULL.
struct error *scales_flatten(const struct scales *scales, enum grouping_kind kind,
                             const char *search, const struct query *query, struct table *table);
