// Source lines from DWARF. A unit's table is read when an address first needs it.
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "binary/elf_file.h"

struct source_line {
    const char *file; // a full path; NULL if not known
    uint32_t line;
};

struct units;

// Several lines may share an address: a function's own comes first, and the innermost last.
struct source_line line_table_find(struct units *units, uint64_t link_address, bool first);

struct line_row {
    uint64_t address;
    struct source_line source;
    bool is_statement; // one begins here, though the instruction may be another's
};

// The rows of a stretch of one function's code, to be read from the last.
struct line_rows {
    struct units *units;
    Dwarf_Die *unit;
    Dwarf_Lines *rows;
    size_t first, end;
};

struct line_rows line_table_rows(struct units *units, uint64_t link_start, uint64_t link_end);
// Leaves out rows without a line. False when there are no more.
bool line_table_previous(struct line_rows *rows, struct line_row *row);
