// What op_scope_ui's printed tables have in common: a header, and counts with their percentages.
#pragma once

#include "compat/op_scope/sheet.h"
#include "output/render.h"
#include "views/view.h"

// Routines are compiled functions, and include the kernel's work for them, as their blocks do.
#define OP_NAMING NAMING_FUNCTIONS

// The option -o.
struct op_shift {
    const char *routine;
    uint64_t offset; // in two's complement
};

struct op_style {
    bool with_percentages, with_blocks, with_instructions, without_ranks;
    const char *blocks; // as `struct query` has it
    const struct op_shift *shifts;
    size_t shift_count;
};

// The caller drops it, even after a failure.
struct op_page {
    struct text header;
    struct table table;
};

void op_page_add_fact(struct op_page *page, const char *label, const char *value);
// The event and its bucket size.
void op_page_add_event(struct op_page *page, const struct op_column *column);
// These two give strings that live in the page.
const char *op_page_processor(struct op_page *page, const struct op_column *column,
                              const struct op_style *style);
const char *op_page_bucket(struct op_page *page, const struct op_column *column);

struct column *op_page_add_column(struct op_page *page, const char *name, enum column_kind kind);
void op_page_add_count_columns(struct op_page *page, const struct op_style *style);
void op_page_add_count(struct op_page *page, const struct op_style *style,
                       const struct op_column *column, uint64_t weight, uint64_t whole);
// The function's name and module from a row of `functions`.
void op_page_add_routine(struct op_page *page, const struct table *functions, size_t row);
// The place in a view's table of the column's metric, with a suffix such as ".self".
size_t op_page_find_metric(const struct table *table, const struct op_column *column,
                           const char *suffix);

void op_page_write(FILE *stream, const struct op_page *page, struct terminal terminal);
void op_page_drop(struct op_page *page);
