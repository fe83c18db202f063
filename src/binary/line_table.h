// Source lines from DWARF. A unit's table is read when an address first needs it.
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"

struct source_line {
    const char *file; // a full path; NULL if not known
    uint32_t line;
};

struct line_table;

// NULL if the file has no line information. `file` must outlive the table.
struct line_table *line_table_open(const struct elf_file *file);
// Several lines may share an address: a function's own comes first, and the innermost last.
// File names live in `arena`, which must be the same in every call.
struct source_line line_table_find(struct line_table *table, uint64_t link_address, bool first,
                                   struct arena *arena);
// Accepts NULL.
void line_table_close(struct line_table *table);
