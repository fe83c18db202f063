// Cuts a profile into those of its threads, or of groups of them. A part has only its own paths and
// sites, so that looking at all parts costs little more than looking at the whole.
#pragma once

#include "profile/thread_costs.h"

struct parts {
    const struct profile *whole;
    struct thread_costs costs;
    struct detail_list list;
    struct grouping threads, encounters, traffic, waits;
    uint32_t *node_of; // the part's number for each of the whole's, or 0
    uint32_t *site_of;
    VECTOR(uint32_t) nodes, sites; // the reverse
    struct profile part;
};

// `part_of` has a number below `count` for each thread, or NONE.
struct parts parts_create(const struct profile *whole, const uint32_t *part_of, size_t count);
// NULL if it is empty; else valid until the next call. Its functions, loops, modules and
// threads are the whole's. It has no warnings, and knows only the metrics that its run measured.
const struct profile *parts_take(struct parts *parts, size_t index);
void parts_drop(struct parts *parts);
