// gprofng's aligned text: three lines of headings, and a mark before each name.
#pragma once

#include "compat/gprofng/cells.h"

enum {
    HEADING_LINES = 3
};

struct laid_column {
    struct cell_column cells;
    size_t part_widths[CELL_PARTS], width;
    const char *heading[HEADING_LINES];
};

struct layout {
    struct sheet *sheet;
    bool is_listing; // so the text comes last, and has no heading
    VECTOR(struct laid_column) columns;
};

// Makes the columns wide enough for those rows, or for all if it is NULL. `indent` is what their
// labels grow by at most.
struct layout layout_create(struct sheet *sheet, const struct row_list *rows, size_t indent,
                            bool is_listing);
void layout_print_heading(const struct layout *layout);
// `row` is NONE for blank cells. In a listing, any mark but a space is that of a hot line.
void layout_print_row(const struct layout *layout, uint32_t row, char mark, const char *label);
// A line of equals signs under the values, and then a title.
void layout_print_rule(const struct layout *layout, const char *title);
void layout_drop(struct layout *layout);
