// --by rank and --stats for the views whose rows are each a name and a value.
#pragma once

#include "views/view.h"

// Adds rows of a name and a value to `table`, the same names for each rank.
typedef void rank_facts_adder(const void *facts, uint32_t rank, struct table *table);

// Does what the query asks for to the context's table, which has the facts of the whole.
struct error *rank_facts_split(const struct view_context *context, const void *facts,
                               rank_facts_adder *add);
