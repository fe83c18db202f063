// One instruction, as control flow and the count of arithmetic see it. Addresses are link-time.
#pragma once

#include "binary/arithmetic.h"

// A stretch of one function's code.
struct piece {
    uint64_t start, end;
};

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
    uint8_t mode;     // what else its instruction set needs to write it
    bool returns : 1; // or goes on in a function that may
    bool through_slot : 1, is_padding : 1, leaves_frame : 1;
    bool is_conditional : 1; // of a transfer other than a branch: it may not happen
    bool is_data : 1;        // amid the code; it is also padding that ends the flow
    bool is_invalid : 1;     // of unknown length, so it is one byte that ends the flow
    bool is_zeros : 1;       // a valid instruction, but more likely what fills a gap
    bool is_landing_pad : 1; // it only marks where indirect calls may arrive
    // A transfer with a delay slot takes effect after that, so the slot's operation has it.
    bool has_delay_slot : 1, is_delay_slot : 1;
    bool is_stolen : 1; // the slot has a copy of what lies before the target
    struct effort effort;
};

static inline bool piece_holds(struct piece piece, uint64_t address)
{
    return address >= piece.start && address < piece.end;
}

static inline bool operation_runs_on(const struct operation *operation)
{
    return operation->transfer < TRANSFER_JUMP || operation->is_conditional;
}

static inline bool operation_is_direct(const struct operation *operation)
{
    return operation->transfer == TRANSFER_JUMP || operation->transfer == TRANSFER_BRANCH;
}

// Whether execution may go on after it, or leave for good.
static inline bool operation_forks(const struct operation *operation)
{
    return operation->transfer == TRANSFER_BRANCH ||
           (operation->is_conditional && operation->transfer > TRANSFER_BRANCH);
}

void operation_count(const struct operation *operation, struct arithmetic *sums);
