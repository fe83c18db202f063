// The stubs through which a binary calls other modules. Zero is the empty table.
#pragma once

#include "base/vector.h"
#include "binary/elf_file.h"

struct plt_stub {
    uint64_t start, size;
    const char *target; // its symbol, or NULL
    uint64_t resolver;  // for an IFUNC of the same module, which has no symbol here
};

// A word that the loader fills with another module's address.
struct plt_slot {
    uint64_t address;
    const char *target;
};

struct plt {
    VECTOR(struct plt_stub) stubs;
    VECTOR(struct plt_slot) slots;
};

void plt_read(struct plt *plt, const struct elf_file *file);
const struct plt_stub *plt_find(const struct plt *plt, uint64_t address);
const char *plt_slot_symbol(const struct plt *plt, uint64_t address);
void plt_drop(struct plt *plt);
