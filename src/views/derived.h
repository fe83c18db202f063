// Metrics that are computed from others, as a step on a view's finished table.
// docs/filters.md gives the rules.
#pragma once

#include "profile/formula.h"
#include "views/view.h"

// Zero is empty.
struct derived {
    struct formulas formulas;     // the automatic ones, then the user's
    const struct formula *chosen; // by --metric; else NULL
};

// Finds the profile's derived metrics, and the metric that `name` stands for as
// `profile_find_metric` does. For a derived one that is the first of its inputs.
struct error *derived_prepare(struct derived *derived, const struct profile *profile,
                              const char *name, uint32_t *metric);
// Appends NAME.self and NAME.total, of the kind COLUMN_DERIVED, to a table that has M.self and
// M.total. Other columns keep their places.
void derived_add_columns(const struct derived *derived, const struct view_context *context);
// Its value over the whole profile.
struct value derived_total(const struct formula *formula, const struct profile *profile);
void derived_drop(struct derived *derived);
