// Finds a function's entry in .eh_frame through the sorted table of .eh_frame_hdr. Signal-safe.
// All addresses are link-time.
#pragma once

#include "unwind/code_module.h"

// A frame description entry, with what it inherits from its common entry.
struct fde {
    uint64_t start, end;
    uint64_t code_alignment, return_register;
    int64_t data_alignment;
    bool signal_frame;
    struct cursor initial_program, program;
};

// False if no entry covers `address`.
bool eh_frame_find(const struct code_module *module, uint64_t address, struct fde *fde);
// The largest range around `address` that no entry's start or end falls inside: the entry that
// covers it, for which the result is true, or else the gap between two entries.
bool eh_frame_extent(const struct code_module *module, uint64_t address, uint64_t *start,
                     uint64_t *end);
// Reads the entry at `*address` and moves on; false at the section's end. One that describes no
// function has an empty range.
bool eh_frame_next(const struct code_module *module, uint64_t *address, struct fde *fde);
