// Makes of an object file what a linker would, in memory, so that it reads like any program.
#pragma once

#include "binary/elf_file.h"

// The first section's address. Those in `.text` thus end in the digits that other tools show.
enum {
    OBJECT_FILE_BASE = 0x100000
};

// For a little-endian object, whose addresses all move up by `base`. Each section of code
// starts at a multiple of `code_alignment`. Empty if it is damaged.
struct mapped_file object_file_link(const struct elf_file *object, uint64_t base,
                                    uint64_t code_alignment);
