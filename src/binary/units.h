// A binary's compilation units by address, and the paths of their sources.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/vector.h"
#include "binary/dwarf_file.h"

struct unit_range {
    uint64_t start, end;
    Dwarf_Die unit;
};

// Zero has none.
struct units {
    struct dwarf_file file;
    uint64_t lowest;                  // code below this address was discarded by the linker
    VECTOR(struct unit_range) ranges; // our own index, since Clang writes no .debug_aranges
    struct arena *arena;
    struct map path_numbers; // by the address of libdw's string
    VECTOR(const char *) paths;
};

// `file` and `arena` must outlive them. So must `original`, which is NULL or what another thread
// has opened of the same file.
void units_open(struct units *units, const struct elf_file *file, const struct units *original,
                struct arena *arena);
// NULL if no unit has code at that link-time address.
Dwarf_Die *units_find(const struct units *units, uint64_t address);
// The full path of a file that libdw names for that unit. It lives in the arena. Accepts NULL.
const char *units_path(struct units *units, Dwarf_Die *unit, const char *name);
void units_drop(struct units *units);
