// A cubin is an ELF file of code for one GPU, in which every kernel starts at address 0. It is laid
// out here as a linker would, so that it reads like any program.
#pragma once

#include "binary/cuda/fatbin.h"
#include "binary/elf_file.h"

// One cubin of a file, and where it is to lie.
struct cubin {
    struct fatbin_entry entry;
    uint64_t base;
    const char *architecture; // "sm_90"
};

// Zero is closed.
struct open_cubin {
    struct elf_file original; // as nvdisasm wants it
    struct elf_file linked;
    struct elf_file debug; // closed if it needs none
};

// Whether the file is one, and then its entry as if it lay in a fat binary.
bool cubin_describe(const struct elf_file *file, struct fatbin_entry *entry);
// Gives a fault, as fatbin.h does, and then leaves all closed.
const char *cubin_open(struct open_cubin *result, const struct cubin *cubin);
