// Each thread's costs, whether the profile holds them or a summary does.
#pragma once

#include "profile/grouping.h"
#include "profile/profile.h"

struct thread_costs {
    const struct profile *profile;
    struct grouping grouping; // without a summary
    uint32_t *cost_of;        // with one: by column, or NONE
};

struct thread_costs thread_costs_open(const struct profile *profile);
// Replaces what `list` has. Each `column` is the index of a cost of the profile's that has the
// same node and metric. Any thread may call it.
void thread_costs_read(const struct thread_costs *costs, uint32_t thread, struct detail_list *list);
void thread_costs_drop(struct thread_costs *costs);

// By thread and metric. The caller frees them.
uint64_t *thread_costs_totals(const struct profile *profile);
// For a summary under a filter: reduces the sums to the threads that are not left out, and counts
// their samples again. Gives for each whether it has any cost, which the caller frees.
bool *thread_costs_recount(struct profile *profile);
