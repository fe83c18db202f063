#include "trace/channels.h"

#include <sys/param.h>

struct message {
    struct replayed_message shown;
    int64_t ideal;
    uint32_t next;
    uint32_t holder; // the call in which its sender waits for it to go, or NONE
};

struct channel_key {
    uint32_t receiver;
    uint64_t rest;
};

struct channel {
    struct channel_key key;
    uint32_t first, last;           // messages
    uint32_t first_post, last_post; // receives that name just this channel
    uint32_t blocked;               // a player
};

struct channels {
    struct map index;
    POOL(struct channel) each;
    POOL(struct message) messages;
    uint64_t sends, posts;
};

struct channels *channels_create(void)
{
    return NEW(struct channels);
}

void channels_code(struct codec *codec, struct channels *channels)
{
    map_code(codec, &channels->index);
    CODE_POOL(codec, &channels->each);
    CODE_POOL(codec, &channels->messages);
    CODE(codec, channels->sends);
    CODE(codec, channels->posts);
}

void channels_destroy(struct channels *channels, struct replay_result *result)
{
    result->lone_sends += POOL_COUNT(&channels->messages);
    map_drop(&channels->index);
    POOL_FREE(&channels->each);
    POOL_FREE(&channels->messages);
    free(channels);
}

static uint32_t open_channel(struct channels *channels, const struct membership *membership,
                             uint32_t sender, uint32_t receiver, uint64_t tag)
{
    struct channel_key key = {
        receiver, hash_pair(hash_pair(0, (uint64_t)membership->communicator << 32 | sender), tag)};
    uint32_t index = map_find(&channels->index, key.receiver, key.rest);
    if (index == NONE) {
        index = POOL_TAKE(&channels->each);
        *POOL_AT(&channels->each, index) = (struct channel){key, NONE, NONE, NONE, NONE, NONE};
        map_intern(&channels->index, key.receiver, key.rest, index);
    }
    return index;
}

static void close_if_empty(struct channels *channels, uint32_t index)
{
    const struct channel *channel = POOL_AT(&channels->each, index);
    if (channel->first != NONE || channel->first_post != NONE || channel->blocked != NONE)
        return;
    map_remove(&channels->index, channel->key.receiver, channel->key.rest);
    POOL_GIVE(&channels->each, index);
}

static void hold(struct replay *replay, struct message *message, const struct player *player)
{
    message->holder = player->call;
    POOL_AT(&replay->calls, player->call)->holders++;
}

struct player *channels_send(struct replay *replay, struct player *player, const struct item *item,
                             uint32_t pending)
{
    struct channels *channels = replay->channels;
    const struct membership *own = replay_membership(replay, player->input, item->communicator);
    uint32_t receiver = own ? replay_partner(replay, own, item->peer - 1) : NONE;
    if (receiver == NONE || !replay->ranks[receiver].players_left) {
        replay->result.lone_sends++;
        return NULL;
    }
    uint32_t index = POOL_TAKE(&channels->messages);
    struct message *message = POOL_AT(&channels->messages, index);
    *message = (struct message){{++channels->sends, player_spot(player, player->entered), receiver,
                                 own->communicator, item->tag - 1, item->bytes},
                                player->ideal,
                                NONE,
                                NONE};
    if (pending == NONE) {
        hold(replay, message, player);
    } else {
        POOL_AT(&replay->pendings, pending)->index = index;
        POOL_AT(&replay->pendings, pending)->serial = message->shown.serial;
    }
    uint32_t place = open_channel(channels, own, player->input, receiver, item->tag);
    struct channel *channel = POOL_AT(&channels->each, place);
    *(channel->first == NONE ? &channel->first
                             : &POOL_AT(&channels->messages, channel->last)->next) = index;
    channel->last = index;
    if (replay->observer->send)
        replay->observer->send(replay->observer->context, &message->shown);
    return channel->blocked == NONE ? NULL : &replay->players.items[channel->blocked];
}

void channels_await_send(struct replay *replay, const struct player *player,
                         const struct pending *pending)
{
    struct message *message =
        pending->index == NONE ? NULL : POOL_AT(&replay->channels->messages, pending->index);
    if (message && message->shown.serial == pending->serial && message->holder == NONE)
        hold(replay, message, player);
}

void channels_post(struct replay *replay, const struct player *player, uint32_t index)
{
    POOL_AT(&replay->pendings, index)->serial = ++replay->channels->posts;
    channels_place_post(replay, player, index);
}

void channels_place_post(struct replay *replay, const struct player *player, uint32_t index)
{
    struct channels *channels = replay->channels;
    struct pending *post = POOL_AT(&replay->pendings, index);
    uint32_t sender = post->membership && post->item.peer && post->item.tag
                          ? replay_partner(replay, post->membership, post->item.peer - 1)
                          : NONE;
    if (sender == NONE)
        return;
    post->channel = open_channel(channels, post->membership, sender, player->input, post->item.tag);
    struct channel *channel = POOL_AT(&channels->each, post->channel);
    uint32_t *link = &channel->first_post;
    if (*link != NONE && POOL_AT(&replay->pendings, channel->last_post)->serial < post->serial)
        link = &POOL_AT(&replay->pendings, channel->last_post)->next;
    while (*link != NONE && POOL_AT(&replay->pendings, *link)->serial < post->serial)
        link = &POOL_AT(&replay->pendings, *link)->next;
    post->next = *link;
    *link = index;
    channel->last_post = post->next == NONE ? index : channel->last_post;
}

void channels_withdraw(struct replay *replay, uint32_t index)
{
    struct pending *post = POOL_AT(&replay->pendings, index);
    if (post->channel == NONE)
        return;
    struct channel *channel = POOL_AT(&replay->channels->each, post->channel);
    uint32_t before = NONE, *link = &channel->first_post;
    for (; *link != index; link = &POOL_AT(&replay->pendings, before)->next)
        before = *link;
    *link = post->next;
    channel->last_post = channel->last_post == index ? before : channel->last_post;
    close_if_empty(replay->channels, post->channel);
}

// `before` is the message ahead of it, or NONE.
static void remove_message(struct replay *replay, struct channel *channel, uint32_t before)
{
    struct channels *channels = replay->channels;
    uint32_t *link = before == NONE ? &channel->first : &POOL_AT(&channels->messages, before)->next;
    uint32_t index = *link;
    struct message *message = POOL_AT(&channels->messages, index);
    *link = message->next;
    channel->last = channel->last == index ? before : channel->last;
    if (message->holder != NONE)
        replay_release(replay, message->holder);
    message->shown.serial = 0;
    POOL_GIVE(&channels->messages, index);
}

// Those were probably received during the gap.
static void drop_stale(struct replay *replay, struct channel *channel, int64_t resumed)
{
    while (channel->first != NONE &&
           POOL_AT(&replay->channels->messages, channel->first)->shown.sent.time < resumed) {
        remove_message(replay, channel, NONE);
        replay->result.lone_sends++;
    }
}

// Each receive that was posted earlier and is still open has one of the messages already.
static struct message *choose(struct replay *replay, const struct channel *channel, uint64_t serial,
                              uint32_t *before)
{
    uint32_t index = channel->first;
    *before = NONE;
    for (uint32_t post = channel->first_post;
         post != NONE && POOL_AT(&replay->pendings, post)->serial < serial &&
         POOL_AT(&replay->channels->messages, index)->next != NONE;
         post = POOL_AT(&replay->pendings, post)->next) {
        *before = index;
        index = POOL_AT(&replay->channels->messages, index)->next;
    }
    return POOL_AT(&replay->channels->messages, index);
}

static void match(struct replay *replay, struct player *player, struct channel *channel,
                  const struct item *item, uint32_t pending)
{
    struct pending post = pending == NONE
                              ? (struct pending){.serial = UINT64_MAX, .posted = player->entered}
                              : *POOL_AT(&replay->pendings, pending);
    uint32_t before;
    struct message *message = choose(replay, channel, post.serial, &before);
    if (message->shown.sent.time > player->left && !replay->request->keeps_times) {
        replay->result.largest_move =
            MAX(replay->result.largest_move, message->shown.sent.time - player->left);
        player->shift += message->shown.sent.time - player->left;
        player->left = message->shown.sent.time;
        replay->result.violations.items[player->input]++;
    }
    replay_await(replay, player, WAIT_LATE_SENDER,
                 (struct arrival){message->shown.sent, message->ideal});
    if (item->type == ITEM_PROBE)
        return;
    struct spot posted = player_spot(player, post.posted);
    struct open_call *sender =
        message->holder == NONE ? NULL : POOL_AT(&replay->calls, message->holder);
    if (sender && posted.time < sender->left && posted.time > sender->receiver.time)
        sender->receiver = posted;
    replay->result.messages++;
    if (replay->observer->receive)
        replay->observer->receive(replay->observer->context, &message->shown,
                                  player_spot(player, player->left));
    remove_message(replay, channel, before);
}

bool channels_receive(struct replay *replay, struct player *player, const struct item *item,
                      uint32_t pending, bool may_block)
{
    const struct membership *own = replay_membership(replay, player->input, item->communicator);
    uint32_t sender = own ? replay_partner(replay, own, item->peer - 1) : NONE;
    if (sender == NONE) {
        replay->result.lone_receives += item->type == ITEM_RECEIVE;
        return true;
    }
    uint32_t index = open_channel(replay->channels, own, sender, player->input, item->tag);
    struct channel *channel = POOL_AT(&replay->channels->each, index);
    uint32_t self = (uint32_t)(player - replay->players.items);
    channel->blocked = channel->blocked == self ? NONE : channel->blocked;
    drop_stale(replay, channel, replay->ranks[player->input].resumed);
    if (channel->first == NONE && may_block && replay->ranks[sender].players_left) {
        channel->blocked = channel->blocked == NONE ? self : channel->blocked;
        player->sender = sender;
        return false;
    }
    if (channel->first == NONE)
        replay->result.lone_receives += item->type == ITEM_RECEIVE;
    else
        match(replay, player, channel, item, pending);
    close_if_empty(replay->channels, index);
    return true;
}
