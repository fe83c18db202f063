// Follows the program's calls and jumps in its own memory, to find the code that a tail call has
// left no trace of. Addresses are run-time, and 0 is none. Signal-safe.
#pragma once

#include "unwind/code_module.h"

struct code_reader {
    // The module whose code holds an address, or NULL.
    const struct code_module *(*find)(struct code_reader *reader, uint64_t address);
    // Whether that address is the function that is looked for.
    bool (*is_goal)(struct code_reader *reader, uint64_t address);
};

// Where the call before a return address leads, past any stub; 0 if a register decides that.
uint64_t jumps_callee(struct code_reader *reader, uint64_t return_address);
// The last byte of a jump to the goal, in the function at `start` or in one that it jumps to.
uint64_t jumps_find(struct code_reader *reader, uint64_t start);
// The function that the call at `address` gets as its third argument, or else the one whose address
// was taken last before it.
uint64_t jumps_last_mentioned(struct code_reader *reader, uint64_t address);

struct extent {
    uint64_t start, size;
};

// The function that holds `address`; zeros if that is not known.
struct extent jumps_function(struct code_reader *reader, uint64_t address);
