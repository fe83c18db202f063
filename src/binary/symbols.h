// The code symbols of a binary, by address. Zero is the empty table.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "binary/elf_file.h"

struct symbol {
    uint64_t start, size; // the size is 0 for a bare label
    const char *name;     // belongs to the file
    uint32_t scope;       // 0, or the number of the source file to which it is private
    const char *unit;     // that source file's name, or NULL
    uint8_t binding;
};

struct symbols {
    VECTOR(struct symbol) list;
    VECTOR(struct symbol) aliases; // the other names of those in `list`
    bool complete;                 // private functions are there too
    bool saw_fortran;
    bool knows_cold_parts;
    struct map cold_parts; // by their functions' addresses
    struct map by_name;    // filled on first use
};

// Adds the file's full symbol table or, if it has none, its dynamic one, and Go's table of
// functions. False if it has none of those.
bool symbols_add(struct symbols *symbols, const struct elf_file *file);
// Sorts them, and keeps the best known name of each address.
void symbols_finish(struct symbols *symbols);
// The symbol whose size covers `address`, or NULL. Then [*start, *end) is narrowed to the gap
// between symbols, and `*label` is a bare label at its start, or NULL.
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *start,
                                  uint64_t *end, const struct symbol **label);
// Finds a symbol by any of its names.
const struct symbol *symbols_named(struct symbols *symbols, const char *name, size_t length,
                                   uint32_t scope);
// The function that a clone was made of, whose name is the first `length` bytes of the clone's; the
// clone itself if that is gone.
const struct symbol *symbols_origin(struct symbols *symbols, const struct symbol *clone,
                                    size_t length);
// What the compiler split off the function as rarely run, or NULL.
const struct symbol *symbols_cold_part(struct symbols *symbols, const struct symbol *function);
// Builds the indexes that first use would. Several threads may then share the table.
void symbols_prepare(struct symbols *symbols);
void symbols_drop(struct symbols *symbols);
