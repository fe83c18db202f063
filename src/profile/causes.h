// Gathers who waited for whom, and what the samples say that the late rank was doing. Pairs of
// ranks can be too many. From some number on, a wait is kept without its cause, and that is pooled
// with the causes of all threads.
#pragma once

#include "profile/calltree.h"

struct causes {
    struct profile *profile;
    struct map index, pooled_index;
    uint64_t *places; // for each thread, the instant at which it was last looked up
    uint32_t *sites;  // for each node, the one that a rank is said to be running
    uint32_t *calls;  // for each node, the construct of the MPI call that it is in, or NONE
};

// Before the sites are named.
struct causes causes_create(struct profile *profile);
// Adds to the one that is like it. The filter must list its thread.
void causes_add(struct causes *causes, struct wait wait);
// Adds `wait` for each sample of the thread that lies in the period.
void causes_add_samples(struct causes *causes, struct wait wait, uint32_t thread, int64_t from,
                        int64_t to);
void causes_drop(struct causes *causes);

// For each call of a tree by function: the one that answers for it, which for the C library's and
// the kernel's is their caller; and that call's function. The caller frees them.
uint32_t *causes_own_calls(const struct profile *profile, const struct calltree *tree);
uint32_t *causes_own_functions(const struct profile *profile, const struct calltree *tree);
