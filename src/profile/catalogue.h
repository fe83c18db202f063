// Gives one number to the items of several runs that stand for the same thing, such as a function.
// Runs join one at a time. Within a build an item is known exactly; between builds it is paired, in
// passes that each ask for less, with an entry that is still free.
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"

// An item of a run.
struct member {
    uint32_t run, index;
};

// Zero is empty.
struct catalogue {
    VECTOR(struct member) entries; // the first item of each
    struct map exact;              // gives the entry
};

struct likeness {
    uint64_t key;    // only items with the same one are paired; 0 if it sits out this pass
    uint64_t order;  // two groups of one size are paired in this order
    uint64_t weight; // otherwise the heaviest choose first
};

struct matcher {
    void *context;
    unsigned passes;
    uint64_t (*exact)(void *context, struct member item); // is the same only within a build
    struct likeness (*describe)(void *context, struct member item, unsigned pass);
    // The less, the more likely is `item` the same as `known`. Negative if it cannot be.
    double (*distance)(void *context, struct member known, struct member item);
};

// Fills `numbers` for the `count` items of a run. The matcher may read it: NONE is not yet paired.
void catalogue_join(struct catalogue *catalogue, const struct matcher *matcher, uint32_t run,
                    uint32_t *numbers, size_t count);
void catalogue_drop(struct catalogue *catalogue);
