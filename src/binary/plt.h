// The stubs through which a binary calls other modules. Zero is the empty table.
#pragma once

#include "binary/instruction_set.h"

struct plt_stub {
    uint64_t start, size;
    uint64_t slot;      // that it jumps through, or 0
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

void plt_read(struct plt *plt, struct machine_code *machine);
const struct plt_stub *plt_find(const struct plt *plt, uint64_t address);
const char *plt_slot_symbol(const struct plt *plt, uint64_t address);
// Narrows a stretch around `address`, which is in no stub, to the gap between stubs.
void plt_narrow(const struct plt *plt, uint64_t address, struct piece *stretch);
void plt_drop(struct plt *plt);

// For the instruction sets.

// The next section of stubs after `previous`, which may be NULL, with its header. NULL at the end.
Elf_Scn *plt_next_section(const struct elf_file *file, Elf_Scn *previous, GElf_Shdr *header);
// Adds a stub for each run of instructions in those that ends in a jump.
void plt_sweep_stubs(struct plt *plt, struct machine_code *machine);
