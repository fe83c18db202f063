// The control flow of a binary's functions, and where their loops stand in the source.
#pragma once

#include "binary/binary.h"
#include "binary/cold_parts.h"
#include "binary/loop_nest.h"

struct structure {
    struct binary *binary;
    struct map returning;      // whether a call to an address comes back
    struct flow flow;          // of the function that was asked for last
    uint64_t entry;            // its
    struct loop_places places; // of its loops, once they were asked for
    struct scanned_sources sources;
    struct cold_part cold; // the piece that was asked about last
};

struct pieces {
    VECTOR(struct piece) list;
};

// All of the binary's code but the padding, in order of address.
struct pieces structure_list_pieces(struct binary *binary);
// Those that reach into `part`, which should start where one of them does.
struct pieces structure_list_part(struct binary *binary, struct piece part);
// Unless it is empty, or starts before the last one ends.
void structure_add_piece(struct pieces *pieces, struct piece piece);
struct structure structure_of(struct binary *binary);
// The nameless cold part that holds `address`, or NULL. Valid until the next call of any of these.
const struct cold_part *structure_cold_part(struct structure *structure, uint64_t address);
// The flow of the function that holds `address`, with its cold part. Valid until the next call, and
// quickest for rising addresses.
const struct flow *structure_flow(struct structure *structure, uint64_t address);
// The same, with its loops settled as the source has them. The next three concern those.
const struct flow *structure_nest(struct structure *structure, uint64_t address);
struct source_line structure_loop_line(const struct structure *structure, uint32_t loop);
// NULL if the loop is the function's own.
const struct inlined_call *structure_loop_owner(const struct structure *structure, uint32_t loop);
// The blocks of the loop itself, without those of the loops inside it.
struct arithmetic structure_count_loop(const struct structure *structure, uint32_t loop);
void structure_drop(struct structure *structure);
