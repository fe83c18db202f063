// The table behind a switch. Its length is not known: it ends at the first entry that leads to no
// instruction of the function, or where another of the function's tables begins.
#pragma once

#include "binary/flow.h"

struct jump_table {
    struct cursor entries;
    uint64_t base; // that offsets are added to; 0 if the entries are addresses
};

// Empty unless the operations before the indirect jump at `index` read a table.
struct jump_table jump_table_find(const struct flow *flow, const struct code_module *code,
                                  uint32_t index);
bool jump_table_next(struct jump_table *table, uint64_t *target);
