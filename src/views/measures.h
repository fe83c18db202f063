// A table's columns M.self and M.total, of metrics and then of derived ones, as plain numbers:
// seconds or events, and NAN for what is not known. A measure's number is 2 * metric + side.
#pragma once

#include "views/derived.h"

struct measures {
    const struct profile *profile;
    struct derived derived;
    size_t plain, count; // how many are not derived, and how many there are
    size_t *columns;     // NULL if the table has none
    size_t chosen;       // the first of the two of the query's metric
    size_t main;         // the one of those two that the view goes by
};

// `table` may be NULL.
struct error *measures_find(struct measures *measures, const struct profile *profile,
                            const char *metric, const struct table *table);
// Computes the derived ones from the others.
void measures_derive(const struct measures *measures, double *numbers);
// The cell for a mean or the like of a measure.
struct value measures_value(const struct measures *measures, size_t measure, double number);
void measures_drop(struct measures *measures);

// The same for any type of value, and that for a difference.
struct value measures_value_like(enum value_type type, double number);
struct value measures_change_like(enum value_type type, double number);
enum value_type measures_type(const struct measures *measures, size_t measure);
