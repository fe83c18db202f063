// The control flow of one function: its instructions, basic blocks and loops.
// Items refer to each other by index; NONE is no item. Addresses are link-time.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "binary/jump_table.h"

// It has one entry and one exit.
struct block {
    uint64_t address;
    uint32_t first, count; // of its operations
    uint32_t first_edge, edge_count;
    uint32_t loop;  // the innermost
    bool is_target; // of a jump, or the start of a piece
};

struct loop {
    uint32_t header, parent;
    uint32_t depth;      // the outermost has 1
    bool is_irreducible; // it can be entered elsewhere too
};

// Zero is empty. Operations and blocks are in order of address.
struct flow {
    VECTOR(struct operation) operations;
    VECTOR(struct block) blocks;
    VECTOR(uint32_t) edges; // the blocks that they lead to
    VECTOR(struct loop) loops;
    struct jump_tables tables; // those that were found while decoding
};

struct flow_source {
    struct machine_code *machine;
    const struct piece *pieces; // in order of address, and apart
    size_t piece_count;
    uint64_t entry;
    bool (*returns)(void *context, const struct operation *call);
    void *context;
    // Optional. Given a jump out of a lone piece, the function's other piece if that is where it
    // leads; else an empty one.
    struct piece (*other_piece)(void *context, uint64_t target);
};

struct flow flow_recover(const struct flow_source *source);
// The one that holds `address`.
uint32_t flow_block_at(const struct flow *flow, uint64_t address);
// Whether `block` is in `loop`, or in one inside it.
bool flow_is_in_loop(const struct flow *flow, uint32_t block, uint32_t loop);
void flow_drop(struct flow *flow);
