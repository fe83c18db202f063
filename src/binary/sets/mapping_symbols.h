// The symbols by which Arm's tools mark code of either kind, and data amid it: $a, $t, $x and $d.
#pragma once

#include "binary/sweep.h"

enum code_mode {
    MODE_UNKNOWN,
    MODE_WORDS, // A32 or A64
    MODE_THUMB,
    MODE_DATA,
};

// Where they were stripped, the remaining functions' symbols mark their first instructions.
void mapping_symbols_read(struct machine_code *machine, const struct elf_file *symbols);
// For MODE_DATA it makes the operation that.
enum code_mode mapping_symbols_mode(const struct sweep *sweep, struct cursor bytes,
                                    struct operation *operation);
