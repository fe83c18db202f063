// The rows of one of gprofng's tables. Rows of different experiments meet by their keys: they are
// summed, or in a comparison stand side by side.
#pragma once

#include "compat/gprofng/study.h"
#include "profile/calltree.h"

enum {
    ROW_TOTAL
};

enum sheet_kind {
    SHEET_OF_FUNCTIONS,
    SHEET_OF_PLACES, // lines or instructions, to which the kernel's time is charged
    SHEET_OF_CALLS,  // has attributed values
    SHEET_OF_PARTS,  // of the run, which have only exclusive ones
};

struct row {
    const char *label;
    uint64_t *weights; // by side, quantity and whether it is inclusive
    // Where its code is, in the first experiment that has it. `opened` is NULL if it is no code.
    struct opened *opened;
    uint32_t function;
    uint64_t address; // link-time
    bool has_size;    // that of its function
};

struct row_list {
    VECTOR(uint32_t) each;
};

// Zero is empty.
struct sheet {
    struct study *study;
    struct metric_list metrics;
    size_t sides;
    struct arena arena;
    VECTOR(struct row) rows;
    struct map index;
};

// Starts with <Total>.
struct error *sheet_open(struct sheet *sheet, struct study *study, enum sheet_kind kind);
// One without experiments or metrics.
void sheet_open_bare(struct sheet *sheet, struct study *study);
// Finds the row, or adds one without a label. Rows of different kinds have different groups.
uint32_t sheet_row(struct sheet *sheet, uint32_t group, uint64_t key);
// The same for a function of an experiment, which it labels. NONE if the view mode hides it.
uint32_t sheet_function_row(struct sheet *sheet, uint32_t group, struct opened *opened,
                            uint32_t function);
// What tells that function from others, in any of the experiments.
uint64_t sheet_function_key(const struct sheet *sheet, const struct opened *opened,
                            uint32_t function);
bool sheet_hides(const struct sheet *sheet, uint32_t function);
// As the command `name` asks.
const char *sheet_function_label(struct sheet *sheet, struct opened *opened, uint32_t function);
// Its symbol, or NULL.
const char *sheet_symbol(struct opened *opened, uint32_t function);
// Adds one place of an experiment's weights.
void sheet_add(struct sheet *sheet, uint32_t row, const struct opened *opened,
               const struct weights *weights, size_t place);
// A weight, a ratio, a size or an address.
double sheet_value(const struct sheet *sheet, uint32_t row, const struct field *field, size_t side);
// In bytes; 0 unless it is a function.
uint64_t sheet_size(const struct row *row);
// "MODULE:ADDRESS", by the modules' numbers in `object_list`.
const char *sheet_address(struct sheet *sheet, uint32_t row);
void sheet_sort(const struct sheet *sheet, struct row_list *rows);
// <Total>, and then the others in order, as far as the limit allows.
struct row_list sheet_list(const struct sheet *sheet);
void sheet_drop(struct sheet *sheet);

static inline void row_list_drop(struct row_list *rows)
{
    VECTOR_FREE(&rows->each);
}

// Those of gprofng's <Unknown> and <Total> come first.
static inline uint32_t sheet_module_number(uint32_t module)
{
    return module == NONE ? 0 : module + 2;
}
