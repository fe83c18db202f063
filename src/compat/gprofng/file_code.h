// What a listing shows: one source file of a module, and the functions that are written in it.
#pragma once

#include "compat/gprofng/commands.h"
#include "compat/gprofng/sheet.h"

// A stretch of a function's code.
struct listed_piece {
    struct piece piece;
    struct code_name name;
    uint32_t line; // at which the function starts, or 0
};

// Zero is empty. Without lines there is no file, and one function.
struct file_code {
    struct opened *opened;
    uint32_t module;
    const char *file;                   // as it was recorded
    uint64_t entry;                     // of the function that was asked for, or 0
    VECTOR(struct listed_piece) pieces; // in order of line
};

// Looks for a sampled function of that name, then for a source file, then for any function.
struct error *file_code_find(struct file_code *code, const struct sheet *functions,
                             struct operands operands);
// Fills `pieces`, once the rest is set. Hosts are the functions of other files in which code of
// this one is inlined and has samples.
void file_code_list(struct file_code *code, bool with_hosts);
// NULL if the module has no file.
struct structure *file_code_structure(const struct file_code *code);
void file_code_drop(struct file_code *code);
