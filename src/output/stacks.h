// The stacks of the exports that give each frame a line, and each thread's weights on them.
#pragma once

#include "profile/calltree.h"
#include "profile/thread_costs.h"

// Keys are sites. As in reports, a function's call of its own clone is no call, but here the
// clone's frame stays, since it has the line. Loops must not have been named.
struct calltree stacks_by_site(const struct profile *profile);

// One thread at a time, on the calls of a tree of that profile.
struct thread_stacks {
    struct thread_costs costs;
    const struct calltree *tree;
    struct detail_list details;
    VECTOR(uint32_t) calls; // that have a weight, in rising order
    uint64_t *weights;      // [call * metrics + metric]
};

struct thread_stacks thread_stacks_open(const struct profile *profile, const struct calltree *tree);
void thread_stacks_read(struct thread_stacks *stacks, uint32_t thread);
void thread_stacks_drop(struct thread_stacks *stacks);

// Its path, or its name where that is more telling.
const char *stacks_module_path(const struct profile *profile, uint32_t module);
