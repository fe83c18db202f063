// Matches sends and receives. Messages with the same communicator, ranks and tag do not overtake
// each other, and go to receives in the order in which those were posted.
#pragma once

#include "trace/state.h"

struct channels *channels_create(size_t room);
void channels_code(struct codec *codec, struct channels *channels);
// Counts the sends that are left.
void channels_destroy(struct channels *channels, struct replay_result *result);

// `pending` is the index of the item's request, or NONE. Gives the player that was blocked for this
// message, or NULL.
struct player *channels_send(struct replay *replay, struct player *player, const struct item *item,
                             uint32_t pending);
// The player has entered the call that completes that send.
void channels_await_send(struct replay *replay, const struct player *player,
                         const struct pending *pending);
void channels_post(struct replay *replay, const struct player *player, uint32_t pending);
// Again, once its source and tag are known.
void channels_place_post(struct replay *replay, const struct player *player, uint32_t index);
// Takes a posted receive off its channel.
void channels_withdraw(struct replay *replay, uint32_t pending);
// For a receive or a probe. `post` is its request, or NULL.
enum step_outcome channels_receive(struct replay *replay, struct player *player,
                                   const struct item *item, const struct pending *post,
                                   enum step_timing timing);
