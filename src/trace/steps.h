// What a thread does in a replay as it enters a call, and as it leaves it.
#pragma once

#include "trace/state.h"

// Calls `wake` for each player that was blocked for one of its messages.
void steps_enter(struct replay *replay, struct player *player,
                 void (*wake)(struct replay *replay, struct player *blocked, int64_t time));
// False if it must wait for a send. It goes on from there when it is called again.
bool steps_leave(struct replay *replay, struct player *player, bool may_block);
// True if the player's next step neither needs another's nor matters to one.
bool steps_next_is_private(const struct replay *replay, const struct player *player);
