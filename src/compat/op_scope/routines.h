// The page of one column: its routines, and under each its blocks and instructions.
#pragma once

#include "compat/op_scope/page.h"

struct error *op_routines_build(struct op_page *page, struct op_sheet *sheet,
                                const struct op_column *column, const struct op_style *style);
// Fails if a shift names a routine that no run has.
struct error *op_routines_check_shifts(const struct op_sheet *sheet, const struct op_style *style);
