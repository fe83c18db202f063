// Parallel regions. While one runs, its opener's stack stands still, so a worker's sample can walk
// on there, and opening costs no walk.
#pragma once

#include "agent/sync/member.h"

// That of the region which the calling thread is about to open in a runtime with a tool, or 0.
extern THREAD_LOCAL uint64_t regions_announced_body;
extern THREAD_LOCAL struct caller regions_announcer;

// NULL if they are nested too deeply.
struct region *regions_open(struct member *member, const struct site *site, struct caller caller);
// Each thread of the team calls these two. `size` counts in the opener.
void regions_begin_body(struct member *member, struct region *region, uint32_t size);
void regions_end_body(struct member *member);
// When the runtime has returned to the opener.
void regions_close(struct member *member, struct region *region);
// Ends those that a thread leaves open.
void regions_abandon(struct member *member);

// The rest is signal-safe.

// What the thread's open regions would add to its sums if they ended now, as far as there is room.
size_t regions_shares(const struct member *member, uint64_t now, struct share *shares, size_t room);
// When that run of it ended: `if_running` if it has not, and `if_forgotten` if that is long ago.
uint64_t regions_end(const struct region *region, uint64_t serial, uint64_t if_forgotten,
                     uint64_t if_running);
// A worker may be in a region that was not seen, and still know only its last.
bool regions_is_open(const struct region *region);
bool regions_runs(const struct region *region, uint64_t serial);
// Keeps the opener from going on, if that run has not ended. Block all signals until unpinning.
bool regions_pin(struct region *region, uint64_t serial);
void regions_unpin(struct region *region);
// In the child of a fork.
void regions_unpin_all(struct member *member);
