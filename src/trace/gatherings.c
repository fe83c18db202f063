#include "trace/gatherings.h"

#include <sys/param.h>

struct gathering {
    uint32_t communicator;
    uint64_t sequence;
    uint32_t expected, arrivals, departures;
    struct arrival latest, root; // the root's input is NONE until it has come
    struct spot first_entered, first_left;
    VECTOR(bool) has_come; // by place in the communicator; the memory is used again
};

struct gatherings {
    struct map index;
    POOL(struct gathering) each;
};

struct gatherings *gatherings_create(void)
{
    return NEW(struct gatherings);
}

void gatherings_code(struct codec *codec, struct gatherings *gatherings)
{
    map_code(codec, &gatherings->index);
    CODE_EACH(codec, gathering, &gatherings->each.all) {
        codec_bytes(codec, gathering, offsetof(struct gathering, has_come));
        CODE_PLAIN(codec, &gathering->has_come);
    }
    CODE_PLAIN(codec, &gatherings->each.unused);
}

void gatherings_destroy(struct gatherings *gatherings, struct replay_result *result)
{
    result->partial_collectives += POOL_COUNT(&gatherings->each);
    VECTOR_EACH(gathering, &gatherings->each.all)
        VECTOR_FREE(&gathering->has_come);
    POOL_FREE(&gatherings->each);
    map_drop(&gatherings->index);
    free(gatherings);
}

static uint32_t open_gathering(struct replay *replay, const struct player *player,
                               uint32_t communicator, uint64_t sequence)
{
    struct gatherings *all = replay->gatherings;
    uint32_t index = map_find(&all->index, communicator, sequence);
    if (index != NONE)
        return index;
    index = POOL_TAKE(&all->each);
    map_intern(&all->index, communicator, sequence, index);
    const struct communicator_state *state = &replay->communicators.items[communicator];
    struct gathering *gathering = POOL_AT(&all->each, index);
    *gathering = (struct gathering){communicator,
                                    sequence,
                                    state->live,
                                    .latest = player_arrival(player),
                                    .root.spot.input = NONE,
                                    .first_entered = player_spot(player, player->entered),
                                    .first_left = player_spot(player, player->left),
                                    .has_come = gathering->has_come};
    gathering->has_come.count = 0;
    if (gathering->has_come.capacity < state->inputs.count)
        VECTOR_RESERVE(&gathering->has_come, state->inputs.count);
    memset(gathering->has_come.items, 0, gathering->has_come.count = state->inputs.count);
    return index;
}

static void tell_order(const struct replay *replay, const struct player *player,
                       const struct gathering *gathering, const struct pending *part)
{
    const struct replay_observer *observer = replay->observer;
    const struct rank_file *file = &replay->ranks[player->input].file;
    if (!observer->order || !file->outline.sites.items[player->reader.event.site].joins_all ||
        part->membership->record->remote_size || (part->kind != CALL_BARRIER && !part->item.bytes))
        return;
    observer->order(observer->context, gathering->first_entered, player_spot(player, player->left));
    observer->order(observer->context, player_spot(player, player->entered), gathering->first_left);
}

void gatherings_arrive(struct replay *replay, const struct player *player, struct pending *part)
{
    if (!part->membership || part->kind < CALL_BARRIER)
        return;
    uint32_t index = open_gathering(replay, player, part->membership->communicator, part->item.tag);
    struct gathering *gathering = POOL_AT(&replay->gatherings->each, index);
    if (gathering->has_come.items[part->membership->place])
        return;
    part->index = index;
    gathering->has_come.items[part->membership->place] = true;
    gathering->arrivals++;
    struct arrival arrival = player_arrival(player);
    struct spot latest = gathering->latest.spot;
    if (arrival.spot.time != latest.time ? arrival.spot.time > latest.time
                                         : arrival.spot.input > latest.input)
        gathering->latest.spot = arrival.spot;
    gathering->latest.ideal = MAX(gathering->latest.ideal, arrival.ideal);
    if (part->item.peer == ROOT_IS_SELF)
        gathering->root = arrival;
    tell_order(replay, player, gathering, part);
}

uint32_t gatherings_root(const struct replay *replay, uint32_t input, const struct pending *part)
{
    if (part->item.peer < ROOT_FIRST_OTHER || !part->membership)
        return part->item.peer == ROOT_IS_SELF ? input : NONE;
    return replay_partner(replay, part->membership, part->item.peer - ROOT_FIRST_OTHER);
}

// Sets `*arrival` for a rank that is yet to come. One whose events have a gap may have come unseen.
static bool is_on_its_way(const struct replay *replay, uint32_t input, struct arrival *arrival)
{
    const struct rank_state *rank = &replay->ranks[input];
    if (!rank->players_left || replay->players.items[rank->first_player].reader.event.follows_gap)
        return false;
    arrival->spot = player_spot(&replay->players.items[rank->first_player], INT64_MAX);
    return true;
}

static struct arrival find_last(const struct replay *replay, const struct gathering *gathering)
{
    const struct communicator_state *state = &replay->communicators.items[gathering->communicator];
    struct arrival last = gathering->latest;
    for (size_t i = 0; gathering->arrivals < gathering->expected && i < state->inputs.count; i++)
        if (!gathering->has_come.items[i] && is_on_its_way(replay, state->inputs.items[i], &last))
            break;
    return last;
}

static void await_root(struct replay *replay, struct player *player,
                       const struct gathering *gathering, const struct pending *part)
{
    struct arrival root = gathering->root;
    uint32_t input = gatherings_root(replay, player->input, part);
    if (root.spot.input != NONE || (input != NONE && is_on_its_way(replay, input, &root)))
        replay_await(replay, player, WAIT_LATE_BROADCAST, root);
}

static bool needs_all(const struct pending *part)
{
    return part->kind != CALL_ONE_TO_ALL &&
           (part->kind != CALL_ALL_TO_ONE || part->item.peer == ROOT_IS_SELF);
}

static bool needs_root(const struct pending *part)
{
    return part->kind == CALL_ONE_TO_ALL && part->item.peer >= ROOT_FIRST_OTHER;
}

bool gatherings_is_settled(const struct replay *replay, const struct pending *part)
{
    if (part->index == NONE)
        return true;
    const struct gathering *gathering = POOL_AT(&replay->gatherings->each, part->index);
    return needs_all(part) ? gathering->arrivals >= gathering->expected
                           : !needs_root(part) || gathering->root.spot.input != NONE;
}

void gatherings_depart(struct replay *replay, struct player *player, const struct pending *part)
{
    if (part->index == NONE)
        return;
    struct gatherings *all = replay->gatherings;
    struct gathering *gathering = POOL_AT(&all->each, part->index);
    if (needs_all(part))
        replay_await(replay, player, wait_pattern_of(part->kind), find_last(replay, gathering));
    else if (needs_root(part))
        await_root(replay, player, gathering, part);
    if (++gathering->departures < MAX(gathering->expected, gathering->arrivals))
        return;
    const struct record_communicator *record = part->membership->record;
    replay->result.partial_collectives += gathering->arrivals < record->size + record->remote_size;
    map_remove(&all->index, gathering->communicator, gathering->sequence);
    POOL_GIVE(&all->each, part->index);
}
