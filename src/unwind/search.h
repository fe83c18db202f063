// Follows every route through code, on all processors but x86-64. Signal-safe.
#pragma once

#include "unwind/values.h"

enum {
    MAX_WAITING = 32,
    VISITED_BITS = 11,
    VISITED_SIZE = 1 << VISITED_BITS,
};

struct route {
    uint64_t address;
    struct values values;
};

// Goes along one route at a time, and keeps the other sides of branches for later.
struct search {
    const struct code_module *module;
    unsigned budget;
    struct route route;
    struct steps steps; // the last that were applied
    size_t waiting_count, visited_count;
    bool has_lost_routes;
    struct route waiting[MAX_WAITING];
    uint32_t visited[VISITED_SIZE]; // the targets so far
};

// Gives it a budget of instructions, which all that follow share.
void search_init(struct search *search, const struct code_module *module);
void search_start(struct search *search, uint64_t address);
// Moves to the next instruction of this route, or of another. False if there is none.
bool search_advance(struct search *search);
void search_execute(struct search *search);
// Finds the recipe at `address` from any route to a return.
bool search_for_return(struct search *search, uint64_t address, bool follows_call,
                       struct recipe *recipe);
