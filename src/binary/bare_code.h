// Tells functions apart in code that has neither symbols nor unwind tables.
#pragma once

#include "binary/instruction_set.h"

struct code_address {
    uint64_t address;
};

// Remembers the stretch that was split last. Zero is empty.
struct bare_code {
    uint64_t start, end;
    VECTOR(struct code_address) functions;
};

// Narrows a stretch to the function that holds `address`.
void bare_code_function(struct bare_code *bare, struct machine_code *machine, uint64_t address,
                        uint64_t *start, uint64_t *end);
// Whether the code at `address` does nothing but jump, and where.
bool bare_code_is_jump(struct machine_code *machine, uint64_t address, uint64_t *target);
void bare_code_drop(struct bare_code *bare);
