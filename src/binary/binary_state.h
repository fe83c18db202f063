// What the files behind binary.h share. Nothing else includes this.
#pragma once

#include "binary/bare_code.h"
#include "binary/binary.h"
#include "binary/inlining.h"
#include "binary/plt.h"
#include "binary/symbols.h"

struct binary {
    const char *path, *name, *problem;
    struct arena *arena;
    struct binary_copies copies;
    struct elf_file file, debug, embedded;
    struct machine_code machine;
    struct symbols symbols;
    struct plt plt;
    struct bare_code bare;
    struct units units;
    struct inlining inlining;
    bool is_fortran, has_plt, has_units, is_twin;
    const struct symbol *last_symbol;
    struct code_name last_name;
};

// What holds an address. At most one of the two is set.
struct holder {
    const struct symbol *symbol;
    const struct plt_stub *stub;
    struct piece piece;
};

struct holder binary_find_holder(struct binary *binary, uint64_t address);
