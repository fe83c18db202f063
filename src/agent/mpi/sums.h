// The totals of each site and each peer. Where the file is mapped they lie in it, and so are exact
// whenever the process dies. Their growth is also written at intervals, to tell when it happened.
#pragma once

#include "agent/mpi/lane.h"

// Whether calls go uncounted just now.
extern _Atomic bool sums_are_paused;

// Never NULL.
struct live_sum *sums_add(struct lane *lane, enum sum_type type, uint64_t number);

static inline struct live_sum *sums_of_site(struct lane *lane, uint32_t site)
{
    struct live_sum **sum = &lane->sites[site].sum;
    return __builtin_expect(*sum != NULL, true) ? *sum : (*sum = sums_add(lane, SUM_OF_SITE, site));
}

// Signal-safe; call the rest with all signals blocked.

// Before any other.
void sums_start(void);
// Makes those of an earlier thread the calling one's.
void sums_adopt(struct lane *lane);
// Writes what has grown up to `time`, in all lanes.
void sums_flush(uint64_t time);
// The same if it is due, or if a pause has begun or ended.
void sums_keep_up(uint64_t time, bool is_paused);
// Begins or ends the time between MPI_Init and MPI_Finalize.
void sums_set_running(bool is_running);
