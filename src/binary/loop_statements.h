// Where the loops of a source file stand. The file is only scanned: macros are not expanded.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"

enum {
    LOOP_MAX_UNROLLED = 16 // the most rounds that GCC unrolls a loop away for
};

struct loop_statement {
    uint64_t first;    // the line of an OpenMP directive that governs it, else `line`
    uint32_t line;     // of its keyword
    uint32_t body;     // the first line that does not belong to its head alone
    uint32_t tail;     // the line of a `do`'s `while`, else 0
    uint32_t last;     // of all of it
    uint32_t parent;   // the index of the statement around it, or NONE
    bool is_short;     // its head counts to a number up to LOOP_MAX_UNROLLED
    bool is_array_one; // Fortran's array sections stand for any number of loops
};

// In order of their first lines.
struct loop_statements {
    VECTOR(struct loop_statement) list;
};

// Zero is empty.
struct scanned_sources {
    struct map numbers; // by path
    VECTOR(struct loop_statements) files;
};

struct binary;

// There are none in a file that cannot be read, is newer than the binary, is in another language
// or does not balance. The list belongs to `sources`.
struct loop_statements loop_statements_of(struct scanned_sources *sources,
                                          const struct binary *binary, const char *path);
// The innermost that holds the line, or NONE.
uint32_t loop_statements_at(const struct loop_statements *statements, uint32_t line);
void scanned_sources_drop(struct scanned_sources *sources);

// Each adds all but the parents, and is false if the text does not balance.
bool loop_statements_scan_c(struct loop_statements *found, const char *text, size_t size);
bool loop_statements_scan_fortran(struct loop_statements *found, const char *text, size_t size,
                                  bool has_fixed_form);
