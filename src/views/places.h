// What the views of OpenMP's constructs, of locks and of MPI calls share: a row for each place.
#pragma once

#include "views/view.h"

enum {
    PLACES_NAMING = NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED
};

struct place_row {
    const struct construct_site *site; // the first of those in one place
    uint64_t sums[TALLY_FIELDS];
};

struct places {
    VECTOR(struct place_row) each;
    uint32_t *row_of; // each construct's, or NONE
};

struct places places_gather(const struct profile *profile,
                            bool (*is_listed)(const struct construct_site *site));
void places_drop(struct places *places);
bool place_has_sums(const struct place_row *row);
// A sample is a place's own if that is the innermost on its stack.
struct weights places_weigh(const struct profile *profile, const struct places *places);

// `first` is the name of the first column, and then its text.
void places_add_columns(struct table *table, const char *first);
void places_add_cells(const struct view_context *context, const char *first,
                      const struct construct_site *site);
// One that --by and --stats go by. Returns its index.
size_t places_add_sum_column(struct table *table, const char *name, enum value_type type);
// Text shows these only when they are asked for, or are events. Returns the total of the query's.
size_t places_add_metric_columns(const struct view_context *context);
