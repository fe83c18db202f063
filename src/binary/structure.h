// The control flow of a binary's functions, and where their loops stand in the source.
#pragma once

#include "binary/binary.h"
#include "binary/flow.h"

struct structure {
    struct binary *binary;
    struct decoder decoder;
    struct map returning; // whether a call to an address comes back
    struct flow flow;     // of the function that was asked for last
    uint64_t entry;       // its
};

struct loop_place {
    const struct inlined_call *within; // NULL if it is the function's own
    struct source_line source;
};

struct pieces {
    VECTOR(struct piece) list;
};

// All of the binary's code but the padding, in order of address.
struct pieces structure_list_pieces(struct binary *binary);
struct structure structure_of(struct binary *binary);
// The flow of the function that holds `address`, with its cold part. Valid until the next call, and
// quickest for rising addresses.
const struct flow *structure_flow(struct structure *structure, uint64_t address);
// These concern that flow.
struct loop_place structure_place_loop(struct structure *structure, uint32_t loop);
// The blocks of the loop itself, without those of the loops inside it.
struct arithmetic structure_count_loop(const struct structure *structure, uint32_t loop);
void structure_drop(struct structure *structure);
