// Runs DWARF's line programs, for the rows in their own order. NVIDIA's name an inlined call by the
// number of an earlier row, which libdw loses when it sorts them.
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct program_row {
    uint64_t address, file, line;
    uint64_t context; // the number, from 1, of the row of the call that it is inlined at; or 0
    uint64_t name;    // of the inlined function, as an offset in .debug_str
};

// Rows of one stretch of code. The last only marks its end.
struct line_sequence {
    uint64_t program; // its offset in the section
    VECTOR(struct program_row) rows;
};

typedef void line_sequence_visitor(void *context, const struct line_sequence *sequence);

// Visits each whole sequence of .debug_line, up to DWARF 4, and stops at any damage.
void line_program_run(struct cursor section, line_sequence_visitor *visit, void *context);
