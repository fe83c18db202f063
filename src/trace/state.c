#include "trace/state.h"

#include <sys/param.h>

const struct membership *replay_membership(const struct replay *replay, uint32_t input,
                                           uint64_t number)
{
    const struct rank_state *rank = &replay->ranks[input];
    if (rank->memberships.count && rank->memberships.items->number == number) // mostly the world
        return rank->memberships.items;
    uint32_t index = map_find(&rank->known, 0, number);
    return index == NONE ? NULL : &rank->memberships.items[index];
}

uint32_t replay_partner(const struct replay *replay, const struct membership *own, uint64_t rank)
{
    const struct communicator_state *state = &replay->communicators.items[own->communicator];
    if (state->is_in_order && !own->partners_side)
        return rank < state->inputs.count ? state->inputs.items[rank] : NONE;
    return map_find(&replay->members, own->communicator, rank << 1 | own->partners_side);
}

void replay_await(struct replay *replay, struct player *player, enum wait_pattern pattern,
                  struct arrival arrival)
{
    struct open_call *call = POOL_AT(&replay->calls, player->call);
    player->ideal = MAX(player->ideal, arrival.ideal);
    arrival.spot.time = MIN(arrival.spot.time, player->left);
    if (arrival.spot.time > call->polled.time) {
        call->polled = arrival.spot;
        call->pattern = pattern;
    }
    if (arrival.spot.time > call->awaited.time)
        call->awaited = arrival.spot;
}

static void tell(struct replay *replay, const struct replayed_wait *wait)
{
    if (wait->cause.time <= wait->began.time)
        return;
    replay->result.waits++;
    replay->result.waited += (uint64_t)(wait->cause.time - wait->began.time);
    if (replay->observer->wait)
        replay->observer->wait(replay->observer->context, wait);
}

static void tell_of_polls(struct replay *replay, const struct open_call *call)
{
    const struct polls *polls = &call->polls;
    struct replayed_wait wait = {call->pattern, call->entered, polls->site, call->polled,
                                 (double)polls->busy / (double)(polls->last - polls->first)};
    wait.began.time = polls->first;
    wait.cause.time = MIN(wait.cause.time, polls->last);
    tell(replay, &wait);
}

// A call that both receives and sends waits for a receiver only after its senders have come.
void replay_release(struct replay *replay, uint32_t index)
{
    struct open_call *call = POOL_AT(&replay->calls, index);
    if (--call->holders)
        return;
    if (call->polls.busy)
        tell_of_polls(replay, call);
    struct replayed_wait wait = {call->pattern, call->entered, call->site, call->awaited, 1};
    tell(replay, &wait);
    wait = (struct replayed_wait){WAIT_LATE_RECEIVER, call->entered, call->site, call->receiver, 1};
    wait.began.time = call->awaited.time;
    tell(replay, &wait);
    POOL_GIVE(&replay->calls, index);
}
