// The profile's call paths with each site replaced by a key, such as its function or its line,
// and with the weights of all threads summed. No function here recurses: trees can be very deep.
#pragma once

#include "profile/profile.h"

// The weight of each metric at a place itself, and with everything that it calls.
struct weights {
    size_t metric_count;
    uint64_t *self, *total; // [place * metric_count + metric]
};

struct call {
    uint32_t parent, key;
    uint32_t first_child, next_sibling; // 0 for none
    bool recursive;                     // direct recursion was folded into it
};

// Call 0 is the root, which has no key. A parent comes before its children.
struct calltree {
    VECTOR(struct call) calls;
    struct weights weights;
    uint32_t *call_of; // by node; NULL in an inverted tree
};

// `keys` has one for each site.
struct calltree calltree_by_key(const struct profile *profile, const uint32_t *keys);
// Each site's key is the first site with the same function, file and line. The caller frees them.
uint32_t *calltree_line_keys(const struct profile *profile);
// Keys are functions. A function's call of its own clone is no call.
struct calltree calltree_by_function(const struct profile *profile);
// Keys are sites: of those with one function and kind, or one loop, the first stands for all.
struct calltree calltree_by_frame(const struct profile *profile, bool fold_recursion);
// The same, but of functions that share a name, the first stands for all.
struct calltree calltree_by_name(const struct profile *profile);
// Leads from where the time was spent up through the callers. Only its top level has self weight.
// If it would be huge it ends after `*cut_depth` levels; otherwise that is 0.
struct calltree calltree_invert(const struct calltree *tree, size_t *cut_depth);
// The next call in pre-order, or 0 after the last; start from 0. Keeps `*depth` up to date.
uint32_t calltree_next(const struct calltree *tree, uint32_t call, size_t *depth);
// Sums the calls into `group_count` groups, by `groups[call]`, or by key if `groups` is NULL.
// A group may be NONE. A sample counts once in a group's total, however often its stack meets it.
struct weights calltree_sum(const struct calltree *tree, const uint32_t *groups,
                            size_t group_count);
// By call: whether it is in a group that none of its callers is in. The caller frees it.
bool *calltree_find_outermost(const struct calltree *tree, const uint32_t *groups,
                              size_t group_count);
// `calltree_sum` for a caller that has those.
struct weights calltree_sum_known(const struct calltree *tree, const uint32_t *groups,
                                  size_t group_count, const bool *is_outermost);
void calltree_drop(struct calltree *tree);

// For a tree that is built by hand: one with only the root and no weights; a call's child, which is
// added if `index` lacks it; and the totals.
struct calltree calltree_create(void);
uint32_t calltree_child(struct calltree *tree, struct map *index, uint32_t parent, uint32_t key);
void calltree_add_up(struct calltree *tree);

struct weights weights_create(size_t metric_count, size_t places);
bool weights_any(const struct weights *weights, size_t place);
void weights_drop(struct weights *weights);
