// --by and --stats for any view: it is built again for each thread, rank or process, and the rows
// of those parts are found in the table of the whole.
#pragma once

#include "views/view.h"

// As --by takes them; that of SPLIT_NONE is NULL.
extern const char *const split_names[SPLITS];

// Fails if the query asks for what means nothing in that view.
struct error *split_check(const struct view *view, const struct query *query);
// For the views that only list: a warning if --stats is given for ranks, and else a failure.
struct error *split_excuse_list(const struct view *view, const struct profile *profile,
                                const struct query *query, struct table *table);
// Changes a table that `view_build` has made with `series`. `own_keys` are its rows' identities in
// the profile. Unless `keys` is NULL it has those among runs, and gets those of the new rows.
struct error *split_table(const struct view *view, const struct profile *profile,
                          const struct query *query, struct series *series, struct table *table,
                          const uint64_t *own_keys, uint64_t **keys);
