// The columns of a sheet, and their values as gprofng writes them.
#pragma once

#include "compat/gprofng/sheet.h"

enum {
    CELL_PARTS = 3 // one for each `enum form`
};

// A field of one side. It shows each of the field's forms as a part.
struct cell_column {
    const struct field *field;
    const struct quantity *quantity;
    size_t side;
    const char *experiment; // NULL unless it is one of several
    bool is_sorted;
};

struct cell_columns {
    VECTOR(struct cell_column) each;
};

struct cell_columns cells_list(const struct sheet *sheet);
// Replaces the text by a row's value in one form. It is not for the name.
void cells_format(struct text *out, struct sheet *sheet, const struct cell_column *column,
                  uint32_t row, enum form form);
// "sec.", "%", "delta", "ratio" or nothing.
const char *cells_unit(const struct sheet *sheet, const struct cell_column *column, enum form form);
// Of <Total>.
double cells_percent(const struct sheet *sheet, const struct cell_column *column, uint32_t row);

static inline void cell_columns_drop(struct cell_columns *columns)
{
    VECTOR_FREE(&columns->each);
}
