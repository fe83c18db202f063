// Writes a thread's trace, straight into its chunks. A call's items are gathered first.
#pragma once

#include "agent/mpi/lane.h"

// Makes room for more.
void events_write_items_ahead(struct lane *lane);

static inline void events_add_item(struct lane *lane, struct item item)
{
    if (__builtin_expect(lane->item_count == LANE_ITEMS, false))
        events_write_items_ahead(lane);
    lane->items[lane->item_count++] = item;
    uint64_t partner =
        hash_pair(item.peer << 32 ^ item.tag, item.request << ITEM_TYPE_BITS | item.type);
    lane->items_hash =
        hash_pair(lane->items_hash + partner, hash_pair(item.communicator, item.bytes));
}

// The item of a collective call at that site, whose `tag` is its sequence.
void events_add_collective(struct lane *lane, uint32_t site, struct item item);
// The times are ticks.
void events_write(struct lane *lane, uint32_t site, uint64_t entered, uint64_t left);
