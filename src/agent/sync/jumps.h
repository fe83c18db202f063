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
// Whether the call before a return address, which must be readable, names its callee.
bool jumps_call_is_direct(uint64_t return_address);
// The last byte of a jump to the goal, in the function at `start` or in one that it jumps to.
uint64_t jumps_find(struct code_reader *reader, uint64_t start);

// An address as a stack has it, or 0 for none.
uint64_t jumps_frame(struct code_reader *reader, uint64_t address);

struct extent {
    uint64_t start, size;
};

// The function that holds `address`; zeros if that is not known.
struct extent jumps_function(struct code_reader *reader, uint64_t address);

// For the file of each processor, and from it.

// 0 where the module, which may be NULL, has no such bytes.
uint64_t jumps_read(const struct code_module *module, uint64_t address, size_t size);
// Where a stub of the linker's at `address` leads, or else `address`.
uint64_t jumps_past_stub(const struct code_module *module, uint64_t address);
// Where a jump at `at` would lead, in a function that ends at `end`, and its last byte.
uint64_t jumps_read_jump(const struct code_module *module, uint64_t at, uint64_t end,
                         uint64_t *last);
