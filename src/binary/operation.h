// One instruction, as control flow and the count of arithmetic see it. Addresses are link-time.
#pragma once

#include "binary/arithmetic.h"

enum transfer {
    TRANSFER_NONE,
    TRANSFER_CALL,
    TRANSFER_BRANCH, // conditional
    TRANSFER_JUMP,
    TRANSFER_INDIRECT, // a jump through a register or a table
    TRANSFER_END,      // a return, a trap, or a jump through a slot to another function
};

// How an instruction may take part in finding a jump table.
enum table_role {
    TABLE_NONE,
    TABLE_ADDRESS,  // puts `target` into `base`
    TABLE_RELATIVE, // reads an offset from the table at `base`
    TABLE_ABSOLUTE, // reads an address from the table at `target`
};

struct operation {
    uint64_t address;
    uint64_t target; // of a transfer, or its slot; 0 if it has neither
    uint8_t length, transfer, table_role, base;
    bool returns; // or goes on in a function that may
    bool through_slot, is_padding, leaves_frame;
    struct effort effort;
};

// What does not decode is one byte that ends the flow.
struct operation operation_decode(const struct decoder *decoder, const struct code_module *code,
                                  uint64_t address);
void operation_count(const struct operation *operation, struct arithmetic *sums);
