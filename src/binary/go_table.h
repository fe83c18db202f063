// The table of functions that Go's runtime walks its own stacks by, as Go 1.18 and later write it.
// Go's code has no .eh_frame, and this table survives stripping. Addresses are link-time.
#pragma once

#include "binary/elf_file.h"

// Zero is the empty table. It points into its file.
struct go_table {
    uint64_t count, text;
    struct cursor names, values, functions;
    uint8_t code_unit;    // of its distances, in bytes
    bool has_start_lines; // from Go 1.20 on, which moves the flags
};

struct go_function {
    uint64_t start, end;
    const char *name;
    bool is_outermost, switches_stack;
    struct cursor frame_sizes;
    uint8_t code_unit;
};

struct go_table go_table_open(const struct elf_file *file);
// These give false where the table has no answer, or is damaged.
bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);
// How far the stack pointer is below the one at its entry.
bool go_frame_size(const struct go_function *function, uint64_t address, int32_t *size);
