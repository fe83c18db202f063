// The text of instructions by Capstone, which is loaded at first use. Nothing else rests on it: it
// does not know the newer ones.
#pragma once

#include "binary/instruction_set.h"

enum capstone_dialect {
    CAPSTONE_AARCH64,
    CAPSTONE_ARM,
    CAPSTONE_THUMB,
    CAPSTONE_MIPS32,
    CAPSTONE_MIPS64,
    CAPSTONE_POWER,
    CAPSTONE_DIALECTS
};

// Adds the last instruction in `bytes`, which start at `address`. False if it is not known, and
// then `machine->problem` is set if Capstone is missing.
bool capstone_add(struct text *out, struct machine_code *machine, enum capstone_dialect dialect,
                  struct cursor bytes, uint64_t address);
// The same for an operation of whole words, which are added as numbers if it is not known.
bool capstone_add_or_words(struct text *out, struct machine_code *machine,
                           enum capstone_dialect dialect, const struct operation *operation);
