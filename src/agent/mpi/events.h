// Writes a thread's trace, straight into its chunks. A call's items are gathered first.
#pragma once

#include "agent/mpi/lane.h"

void events_add_item(struct lane *lane, const struct item *item);
// The item of a collective call at that site, whose `tag` is its sequence.
void events_add_collective(struct lane *lane, uint32_t site, struct item item);
// The times are ticks.
void events_write(struct lane *lane, uint32_t site, uint64_t entered, uint64_t left);
