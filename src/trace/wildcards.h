// Receives that were posted for any source or tag. The trace tells what each got only when it is
// complete, which is too late for a receive that was posted after it and completes before it.
#pragma once

#include "trace/state.h"

// Both take any pending request.
void wildcards_add(struct replay *replay, const struct player *player, uint32_t index);
void wildcards_remove(struct replay *replay, const struct player *player, uint32_t index);
// Looks ahead for those that may have taken a message before the receive `item`, whose place among
// the posted ones is `serial`, and puts them into their channels.
void wildcards_resolve(struct replay *replay, const struct player *player, const struct item *item,
                       uint64_t serial);
