// Names for the addresses of one recorded module. One thread uses a binary at a time.
// All addresses are link-time.
#pragma once

#include "binary/line_table.h"

#define BINARY_VDSO_NAME "[vdso]"

// The function that an address belongs to.
struct code_name {
    const char *function;
    const char *unit;     // the base name of the source file to which it is private, or NULL
    uint64_t distinction; // tells apart different functions of one name in the module
    uint64_t entry;       // where the function starts
    bool is_clone;
};

struct binary;

// Never fails: what cannot be read, or is not the recorded build, gives addresses for names.
// `name` stands for the module in those. `copy` is NULL, or the path of a copy that was kept of it.
// All strings that it gives live in `arena`.
struct binary *binary_open(const char *path, const char *copy, const char *name,
                           const struct module_id *id, struct arena *arena);
// Why names are missing, with the remedy; NULL if they are not.
const char *binary_problem(const struct binary *binary);
// Quickest for rising addresses.
struct code_name binary_name(struct binary *binary, uint64_t address);
struct source_line binary_line(struct binary *binary, uint64_t address);
struct source_line binary_entry_line(struct binary *binary, uint64_t entry);
void binary_close(struct binary *binary);
