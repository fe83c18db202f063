// The pages that are about many columns.
#pragma once

#include "compat/op_scope/page.h"

// A row for each column, or for `only` unless that is NULL.
void op_across_totals(struct op_page *page, const struct op_sheet *sheet,
                      const struct op_column *only, const struct op_style *style);
// The routines of the column's event, with their statistics across ranks or threads. SPLIT_NONE
// takes ranks if there are several.
struct error *op_across_statistics(struct op_page *page, const struct op_column *column,
                                   enum split across, const struct op_style *style);
