// How the weights of a call tree are spread over ranks or threads, in one pass through their costs.
// The sums are exact, so they do not depend on who added them up in which order.
#pragma once

#include "base/wide.h"
#include "profile/calltree.h"

// Of the members that have any weight there.
struct spread {
    uint64_t count, least, most, sum;
    wide squares;
};

// Sets of threads.
struct members {
    size_t count;
    uint32_t *of_thread; // or NONE
};

// Ranks in order of their first threads; else each thread that is not left out.
struct members members_find(const struct profile *profile, bool are_ranks);
void members_drop(struct members *members);

static inline size_t spread_index(size_t metric_count, size_t group, size_t metric, bool is_total)
{
    return 2 * (group * metric_count + metric) + is_total;
}

// As `calltree_sum`, by `spread_index`. A summary keeps the result. The caller frees it.
struct spread *spread_over(const struct profile *profile, const struct members *members,
                           const struct calltree *tree, const uint32_t *groups, size_t group_count);
// The sum of the squared distances from the mean.
double spread_scatter(const struct spread *spread);
