// The columns for the static counts of a stretch of code.
#pragma once

#include "views/view.h"

// One for each count, of which text shows `flops`, `vector_bits` and `vector_share`.
void counts_add_columns(struct table *table);
void counts_add_share_column(struct table *table);
// Says what the reader must know of counts with those `arithmetic_caveat`s.
void counts_add_caveats(struct table *table, uint32_t caveats);
// They are unknown where the instruction set has no counts.
void counts_add_cells(struct table *table, const struct arithmetic *sums);
void counts_add_width_cell(struct table *table, uint32_t vector_bits, bool has_flops);
// Sets the legend of a filled table whose rows are each a `thing`: what the counts mean, and how
// much of the time is in scalar code.
void counts_explain(struct table *table, const char *thing, struct metric_columns metric);
