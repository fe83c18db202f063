// Tables with a row for each rank, or pair of ranks, reduced to what a chart can show.
#pragma once

#include "views/view.h"

// The view `messages`, with ranks joined in squares: `from` and `to` are the first of `*side`.
struct error *bins_of_messages(const struct table *messages, struct table *matrix, uint64_t *side);
// What the ranks or the threads have of one row of `whole`, given the same view split `by` them.
// A row of the result is the members from `first` to `last`, with `.min`, `.mean` and `.max` of
// each sum and of that metric. A member without a share has 0.
struct error *bins_of_members(const struct profile *profile, enum split by, const char *metric,
                              const struct table *whole, size_t row, const struct table *split,
                              struct table *bars);
