// What the slicer saw while a whole profile was loaded, so that its costs can be cut to any period
// afterwards, just as --time would have cut them. Portions are the slicer's.
#pragma once

#include "base/map.h"
#include "profile/filter.h"

struct tape_moment {
    uint64_t time;
    uint32_t portion, weight;
};

struct tape_period {
    struct range times;
    uint32_t portion;
};

// One portion that was noted is a part of one that is a sum.
struct tape_join {
    uint32_t part, sum;
};

// Zero is empty. Under a filter it has only what that keeps.
struct tape {
    bool by_processor; // is set before loading; then a moment's `time` is its processor
    VECTOR(struct tape_moment) moments;
    VECTOR(struct tape_period) periods;
    size_t part_count;
    VECTOR(struct tape_join) joins;
    VECTOR(uint64_t) sums;      // the whole weight of each
    VECTOR(uint32_t) witnesses; // by cost: the sum that speaks for it, or NONE
};

void tape_add_moment(struct tape *tape, uint32_t portion, uint64_t time, uint64_t weight);
// Keeps only the sums that are witnesses, in the order of their costs, so that playing is quick.
void tape_trim(struct tape *tape);
// By sum, the weight that lies in `times`. The caller frees it.
uint64_t *tape_play(const struct tape *tape, struct range times);
// Accepts NULL.
void tape_destroy(struct tape *tape);

static inline uint64_t tape_scale(uint64_t weight, double share)
{
    return share < 1 ? (uint64_t)((double)weight * share + 0.5) : weight;
}

// What remains of the weight of the profile's `cost`th cost. `kept` is from `tape_play`.
static inline uint64_t tape_cut(const struct tape *tape, const uint64_t *kept, size_t cost,
                                uint64_t weight)
{
    uint32_t sum = tape->witnesses.items[cost];
    return sum == NONE || !kept[sum]
               ? 0
               : tape_scale(weight, (double)kept[sum] / (double)tape->sums.items[sum]);
}
