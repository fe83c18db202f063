// Decodes a stretch of code from its start to its end. An instruction's meaning may depend on those
// before it: they load the address that it jumps to, make it conditional, or read it as data.
#pragma once

#include "base/map.h"
#include "binary/instruction_set.h"
#include "binary/jump_table.h"

struct sweep {
    struct machine_code *machine;
    struct piece piece;
    uint64_t at;
    bool spans_functions;
    struct jump_tables tables; // of the indirect jumps so far
    // The rest is for the instruction sets.
    struct operation previous; // zero at the start, and where no registers are tracked
    struct operation delayed;  // the transfer that waits for its slot
    struct jump_table pending; // read, but not yet jumped through
    uint8_t mode, conditions;
    struct map data_sizes; // by address, of what lies ahead
    uint64_t data_end;
    struct tracking *tracking;
};

static inline struct sweep sweep_over(struct machine_code *machine, struct piece piece)
{
    return (struct sweep){machine, piece, piece.start};
}

// False at the end of the piece or of the code, and at once where nothing can be decoded.
bool sweep_next(struct sweep *sweep, struct operation *operation);
void sweep_drop(struct sweep *sweep);

// For the instruction sets.

// Notes that what lies ahead at `address` is not code. Anything outside the piece is ignored.
void sweep_expect_data(struct sweep *sweep, uint64_t address, uint64_t size);
// Makes the operation a word of data, or less if that ends at `end`.
void sweep_take_data(struct operation *operation, uint64_t end);
// Makes the operation a jump through the table. One that lies ahead in the piece becomes data.
void sweep_add_table(struct sweep *sweep, struct operation *operation, struct jump_table table);
