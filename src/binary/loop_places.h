// What DWARF says of a loop of machine code: which inlined call it lies in, and on which line.
#pragma once

#include "binary/flow.h"
#include "binary/scopes.h"

struct loop_place {
    const struct scope *owner; // the function's own scope or an inlined call's; NULL if not known
    uint64_t witness;          // an instruction of the owner, as few inlined calls down as can be
    struct source_line source;
};

// The instructions of a loop, those of the loops inside it included.
struct loop_member {
    uint64_t address;
    uint32_t block;
    const struct scope *scope;
    bool repeats, leaves; // it is a branch of the loop itself, back to its header or out of it
};

struct loop_members {
    VECTOR(struct loop_member) list;
};

struct loop_members loop_members_of(struct binary *binary, const struct flow *flow, uint32_t loop);
// Where it stands in `owner`: for an instruction of an inlined call, at that call. Line 0 if it
// lies outside.
struct source_line loop_member_line(struct binary *binary, const struct loop_member *member,
                                    const struct scope *owner);
void loop_members_drop(struct loop_members *members);
struct loop_place loop_place_find(struct binary *binary, const struct flow *flow,
                                  const struct loop_members *members);
