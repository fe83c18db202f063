// What makes a row of one table the same as a row of another, in any view. It goes by the columns'
// names: see `roles` in identity.c. A node of a tree is known by the path to it.
#pragma once

#include "profile/counterparts.h"
#include "views/table.h"

// A key for each row, no two alike; the caller frees them. They hold among the tables of one
// profile and its parts.
uint64_t *identity_in_profile(const struct table *table);
// These hold among the runs. The cells that place a row are given the names and lines of the first
// run that has the place.
uint64_t *identity_among_runs(struct table *table, struct counterparts *all, uint32_t run);
