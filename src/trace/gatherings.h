// The collective calls that some ranks have entered and not all have left.
#pragma once

#include "trace/state.h"

struct gatherings *gatherings_create(void);
void gatherings_code(struct codec *codec, struct gatherings *gatherings);
// Counts those that are left.
void gatherings_destroy(struct gatherings *gatherings, struct replay_result *result);

// The player enters the call that `part` describes, of which this sets `index`.
void gatherings_arrive(struct replay *replay, const struct player *player, struct pending *part);
// True once all that it waits for have been played.
bool gatherings_is_settled(const struct replay *replay, const struct pending *part);
// It leaves that call, or the one that completes it.
void gatherings_depart(struct replay *replay, struct player *player, const struct pending *part);
// The input of the call's root; NONE if it has none, or that has no trace.
uint32_t gatherings_root(const struct replay *replay, uint32_t input, const struct pending *part);
