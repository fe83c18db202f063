// Makes the table of a comparison from the lined-up tables of its runs. `table` starts with their
// columns and no rows.
#pragma once

#include "views/comparison.h"
#include "views/lineup.h"

// For a view that has metric columns.
void changes_add_rows(const struct comparison *comparison, const struct lineup *lineup,
                      const struct measures *measures, const struct query *query,
                      struct table *table);
// For one that has `name` and `value`.
void changes_add_facts(const struct comparison *comparison, const struct lineup *lineup,
                       struct table *table);

// Adds `.base`, `.delta` and `.ratio` for a column, and gives the first of them.
struct column *changes_add_columns(struct table *table, size_t head);
void changes_add_cells(struct table *table, enum value_type type, const struct verdict *verdict);
// Null where there was no test.
struct value changes_significant(const struct verdict *verdict);
