// The table behind a switch. Where its length is not known, it ends at the first entry that leads
// to no instruction of the function, or where another of the function's tables begins.
#pragma once

#include "base/vector.h"
#include "unwind/code_module.h"

struct jump_table {
    struct cursor entries;
    uint64_t jump, address;
    uint64_t base;  // that the shifted entries are added to
    uint32_t count; // 0 if it is not known
    uint8_t entry_size, shift, ignored_bits;
    bool is_signed;
    bool is_code;   // each entry is itself a target, and the next lies at `base`
    bool is_narrow; // its sums wrap around at 32 bits
};

// In order of their jumps within a piece.
struct jump_tables {
    VECTOR(struct jump_table) list;
};

struct flow;

// Empty unless the operations before the indirect jump at `index` read a table.
struct jump_table jump_table_find(const struct flow *flow, const struct code_module *code,
                                  uint32_t index);
// Keeps at most `size` bytes of entries.
void jump_table_limit(struct jump_table *table, uint64_t size);
bool jump_table_next(struct jump_table *table, uint64_t *target);
