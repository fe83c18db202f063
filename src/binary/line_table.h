// Source lines from DWARF. A unit's table is read when an address first needs it.
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"

struct source_line {
    const char *file; // a full path; NULL if not known
    uint32_t line;
};

struct units;

// Several lines may share an address: a function's own comes first, and the innermost last.
struct source_line line_table_find(struct units *units, uint64_t link_address, bool first);
