#include "trace/channels.h"

#include <sys/param.h>

struct message {
    struct replayed_message shown;
    int64_t ideal;
    uint32_t next;
    uint32_t holder;  // the call in which its sender waits for it to go, or NONE
    uint32_t request; // the sender's pending one, or NONE
};

struct channel_key {
    uint32_t receiver;
    uint64_t rest;
};

struct channel {
    struct channel_key key;
    uint32_t sender;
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

struct channels *channels_create(size_t room)
{
    struct channels *channels = NEW(struct channels);
    map_reserve(&channels->index, room);
    return channels;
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
        *POOL_AT(&channels->each, index) =
            (struct channel){key, sender, NONE, NONE, NONE, NONE, NONE};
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
                                NONE,
                                pending};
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

static void await_receiver(struct open_call *sender, struct spot posted)
{
    if (posted.time < sender->left && posted.time > sender->receiver.time)
        sender->receiver = posted;
}

void channels_await_send(struct replay *replay, const struct player *player,
                         const struct pending *pending)
{
    if (pending->index == NONE)
        return;
    struct message *message = POOL_AT(&replay->channels->messages, pending->index);
    if (message->shown.serial != pending->serial)
        await_receiver(POOL_AT(&replay->calls, player->call), pending->posted);
    else if (message->holder == NONE)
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

// Each receive that was posted earlier and is still open has one of the messages already. Of those
// sent up to `time` it gives the receive's own, or else the last, and then `*is_own` is false.
static struct message *choose(struct replay *replay, const struct channel *channel, uint64_t serial,
                              int64_t time, uint32_t *before, bool *is_own)
{
    struct message *chosen = NULL, *all = replay->channels->messages.all.items;
    *is_own = false;
    for (uint32_t index = channel->first, post = channel->first_post;
         index != NONE && all[index].shown.sent.time <= time;
         index = chosen->next, post = POOL_AT(&replay->pendings, post)->next) {
        *before = chosen ? (uint32_t)(chosen - all) : NONE;
        chosen = &all[index];
        *is_own = post == NONE || POOL_AT(&replay->pendings, post)->serial >= serial;
        if (*is_own)
            break;
    }
    return chosen;
}

static void await_sender(struct replay *replay, struct player *player,
                         const struct message *message)
{
    if (message->shown.sent.time > player->left && !replay->request->keeps_times) {
        replay->result.largest_move =
            MAX(replay->result.largest_move, message->shown.sent.time - player->left);
        player->shift += message->shown.sent.time - player->left;
        player->left = message->shown.sent.time;
        replay->result.violations.items[player->input]++;
    }
    replay_await(replay, player, WAIT_LATE_SENDER,
                 (struct arrival){message->shown.sent, message->ideal});
}

static void deliver(struct replay *replay, const struct player *player,
                    const struct message *message, int64_t posted)
{
    struct pending *send =
        message->request == NONE ? NULL : POOL_AT(&replay->pendings, message->request);
    if (message->holder != NONE)
        await_receiver(POOL_AT(&replay->calls, message->holder), player_spot(player, posted));
    else if (send && send->type == ITEM_SEND && send->serial == message->shown.serial)
        send->posted = player_spot(player, posted); // the sender may not have been played that far
    replay->result.messages++;
    if (replay->observer->receive)
        replay->observer->receive(replay->observer->context, &message->shown,
                                  player_spot(player, player->left));
}

// NONE if its sender has no trace.
static uint32_t find_channel(struct replay *replay, const struct player *player,
                             const struct item *item, const struct pending *post)
{
    if (post && post->channel != NONE && post->item.peer == item->peer &&
        post->item.tag == item->tag && post->item.communicator == item->communicator)
        return post->channel;
    const struct membership *own = replay_membership(replay, player->input, item->communicator);
    uint32_t sender = own ? replay_partner(replay, own, item->peer - 1) : NONE;
    return sender == NONE ? NONE
                          : open_channel(replay->channels, own, sender, player->input, item->tag);
}

enum step_outcome channels_receive(struct replay *replay, struct player *player,
                                   const struct item *item, const struct pending *post,
                                   enum step_timing timing)
{
    uint32_t index = find_channel(replay, player, item, post);
    if (index == NONE) {
        replay->result.lone_receives += item->type == ITEM_RECEIVE;
        return STEP_DONE;
    }
    struct channel *channel = POOL_AT(&replay->channels->each, index);
    uint32_t self = (uint32_t)(player - replay->players.items), before;
    channel->blocked = channel->blocked == self ? NONE : channel->blocked;
    drop_stale(replay, channel, replay->ranks[player->input].resumed);
    bool is_own;
    struct message *message = choose(replay, channel, post ? post->serial : UINT64_MAX,
                                     MAX(player->left, replay->now), &before, &is_own);
    bool is_expected = channel->first != NONE || replay->ranks[channel->sender].players_left;
    if (timing == STEP_EARLY ? !is_own : !message && timing == STEP_ON_TIME && is_expected) {
        channel->blocked = channel->blocked == NONE ? self : channel->blocked;
        player->sender = channel->sender;
        player->due = timing == STEP_EARLY ? player->left
                      : channel->first == NONE
                          ? INT64_MAX
                          : POOL_AT(&replay->channels->messages, channel->first)->shown.sent.time;
        return timing == STEP_EARLY ? STEP_PUT_OFF : STEP_BLOCKED;
    }
    if (!message) {
        replay->result.lone_receives += item->type == ITEM_RECEIVE;
    } else {
        await_sender(replay, player, message);
        if (item->type != ITEM_PROBE) {
            deliver(replay, player, message, post ? post->posted.time : player->entered);
            remove_message(replay, channel, before);
        }
    }
    close_if_empty(replay->channels, index);
    return STEP_DONE;
}
