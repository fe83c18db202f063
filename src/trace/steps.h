// What a thread does in a replay as it enters a call, and as it leaves it.
#pragma once

#include "trace/state.h"

// Calls `wake` for each player that was blocked for one of its messages.
void steps_enter(struct replay *replay, struct player *player,
                 void (*wake)(struct replay *replay, struct player *blocked, int64_t time));
// Unless it is done, it goes on from there when it is called again.
enum step_outcome steps_leave(struct replay *replay, struct player *player,
                              enum step_timing timing);
