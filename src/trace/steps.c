#include "trace/steps.h"

#include <sys/param.h>

#include "trace/channels.h"
#include "trace/gatherings.h"
#include "trace/wildcards.h"

static uint32_t find_pending(const struct replay *replay, const struct player *player,
                             const struct item *item)
{
    return map_find(&replay->pending_index, player->input, item->request);
}

static void end_pending(struct replay *replay, const struct player *player, uint32_t index)
{
    if (index == NONE)
        return;
    channels_withdraw(replay, index);
    wildcards_remove(replay, player, index);
    map_remove(&replay->pending_index, player->input,
               POOL_AT(&replay->pendings, index)->item.request);
    POOL_GIVE(&replay->pendings, index);
}

static uint32_t begin_pending(struct replay *replay, const struct player *player,
                              const struct item *item)
{
    end_pending(replay, player, find_pending(replay, player, item)); // its end was not recorded
    uint32_t index = POOL_TAKE(&replay->pendings);
    const struct rank_file *file = &replay->ranks[player->input].file;
    *POOL_AT(&replay->pendings, index) =
        (struct pending){.type = item->type,
                         .input = player->input,
                         .index = NONE,
                         .serial = 0,
                         .posted = {0, 0, item->type == ITEM_POST ? player->entered : INT64_MIN},
                         .channel = NONE,
                         .next = NONE,
                         .item = *item,
                         .membership = replay_membership(replay, player->input, item->communicator),
                         .kind = file->outline.sites.items[player->reader.event.site].kind};
    map_intern(&replay->pending_index, player->input, item->request, index);
    return index;
}

// A blocking one is followed under a number that no request has.
static void arrive(struct replay *replay, struct player *player, struct item *item)
{
    bool is_blocking = !item->request;
    if (is_blocking)
        item->request = UINT64_MAX - (uint64_t)(player - replay->players.items);
    uint32_t index = begin_pending(replay, player, item);
    struct pending *part = POOL_AT(&replay->pendings, index);
    gatherings_arrive(replay, player, part);
    if (!is_blocking || !part->membership)
        return;
    player->shown.collective = item;
    player->shown.communicator = part->membership->communicator;
    player->shown.root = gatherings_root(replay, player->input, part);
}

// The waiting of a loop that polls is settled by the call that gets what it was for.
static void follow_polls(struct player *player, const struct trace_site *site,
                         struct open_call *call)
{
    const struct trace_event *event = &player->reader.event;
    struct polls *polls = &player->polls;
    if (event->follows_gap)
        polls->busy = 0;
    if (site->polls && !event->items.count) {
        *polls = (struct polls){polls->busy ? polls->first : player->entered, player->left,
                                polls->busy + (player->left - player->entered), event->site};
        return;
    }
    if (polls->busy && (site->kind == CALL_RECEIVE || site->kind == CALL_COMPLETION)) {
        call->polls = *polls;
        call->polled.time = polls->first;
    }
    polls->busy = 0;
}

void steps_enter(struct replay *replay, struct player *player,
                 void (*wake)(struct replay *replay, struct player *blocked, int64_t time))
{
    struct trace_event *event = &player->reader.event;
    struct spot spot = player_spot(player, player->entered);
    player->call = POOL_TAKE(&replay->calls);
    // One by one, since GCC would clear the whole with an instruction that is slow to start; and
    // not in a chain, where it would load a spot whole from two stores that are still under way.
    struct open_call *call = POOL_AT(&replay->calls, player->call);
    call->entered = spot;
    call->polled = spot;
    call->awaited = spot;
    call->receiver = spot;
    call->left = player->left;
    call->site = event->site;
    call->holders = 1;
    call->pattern = WAIT_LATE_SENDER;
    call->polls = (struct polls){0};
    follow_polls(player, &replay->ranks[player->input].file.outline.sites.items[event->site], call);
    player->next_item = 0;
    player->shown = (struct replayed_call){spot, event->site};
    VECTOR_EACH(item, &event->items)
        if (item->type == ITEM_COLLECTIVE)
            arrive(replay, player, item);
    if (replay->observer->enter)
        replay->observer->enter(replay->observer->context, &player->shown);
    VECTOR_EACH(item, &event->items) {
        if (item->type == ITEM_SEND) {
            uint32_t pending = item->request ? begin_pending(replay, player, item) : NONE;
            struct player *blocked = channels_send(replay, player, item, pending);
            if (blocked)
                wake(replay, blocked, player->entered);
        } else if (item->type == ITEM_POST) {
            uint32_t index = begin_pending(replay, player, item);
            channels_post(replay, player, index);
            wildcards_add(replay, player, index);
        } else if (item->type == ITEM_DONE) {
            uint32_t index = find_pending(replay, player, item);
            if (index != NONE && POOL_AT(&replay->pendings, index)->type == ITEM_SEND)
                channels_await_send(replay, player, POOL_AT(&replay->pendings, index));
        }
    }
}

static enum step_outcome finish_item(struct replay *replay, struct player *player,
                                     const struct item *item, enum step_timing timing)
{
    bool ends_collective =
        item->type == ITEM_COLLECTIVE && item->request > UINT64_MAX >> ITEM_TYPE_BITS;
    bool receives = item->type == ITEM_RECEIVE || item->type == ITEM_PROBE;
    if (!receives && !ends_collective && item->type != ITEM_DONE)
        return STEP_DONE;
    uint32_t index = item->request ? find_pending(replay, player, item) : NONE;
    const struct pending *pending = index == NONE ? NULL : POOL_AT(&replay->pendings, index);
    if (receives) {
        wildcards_resolve(replay, player, item, pending ? pending->serial : UINT64_MAX);
        enum step_outcome outcome = channels_receive(
            replay, player, item, pending && pending->type == ITEM_POST ? pending : NULL, timing);
        if (outcome != STEP_DONE)
            return outcome;
    }
    if (pending && pending->type == ITEM_COLLECTIVE) {
        if (!receives && timing == STEP_EARLY && !gatherings_is_settled(replay, pending))
            return STEP_PUT_OFF;
        gatherings_depart(replay, player, pending);
    }
    end_pending(replay, player, index);
    return STEP_DONE;
}

enum step_outcome steps_leave(struct replay *replay, struct player *player, enum step_timing timing)
{
    const struct trace_event *event = &player->reader.event;
    for (; player->next_item < event->items.count; player->next_item++) {
        enum step_outcome outcome =
            finish_item(replay, player, &event->items.items[player->next_item], timing);
        if (outcome != STEP_DONE)
            return outcome;
        timing = MIN(timing, STEP_ON_TIME);
    }
    POOL_AT(&replay->calls, player->call)->left = player->shown.spot.time = player->left;
    if (replay->observer->leave)
        replay->observer->leave(replay->observer->context, &player->shown);
    replay_release(replay, player->call);
    return STEP_DONE;
}
