#include "trace/wildcards.h"

#include "trace/channels.h"

// So that receives which never end cannot make a replay quadratic.
enum {
    FREE_EVENTS = 1 << 20,
    EVENTS_FOR_EACH = 8
};

static bool is_open(const struct pending *post)
{
    return post->type == ITEM_POST && (!post->item.peer || !post->item.tag);
}

void wildcards_add(struct replay *replay, const struct player *player, uint32_t index)
{
    if (is_open(POOL_AT(&replay->pendings, index)))
        *VECTOR_ADD(&replay->ranks[player->input].wildcards) = index;
}

static void remove_at(struct rank_state *rank, size_t place)
{
    uint32_t *at = rank->wildcards.items + place;
    memmove(at, at + 1, (--rank->wildcards.count - place) * sizeof *at);
}

void wildcards_remove(struct replay *replay, const struct player *player, uint32_t index)
{
    struct rank_state *rank = &replay->ranks[player->input];
    for (size_t i = 0; is_open(POOL_AT(&replay->pendings, index)) && i < rank->wildcards.count;
         i++) {
        if (rank->wildcards.items[i] == index) {
            remove_at(rank, i);
            return;
        }
    }
}

static bool find_in_event(const struct trace_event *event, size_t first, struct item *post)
{
    for (size_t i = first; i < event->items.count; i++) {
        const struct item *item = &event->items.items[i];
        if (item->request != post->request)
            continue;
        if (item->type == ITEM_RECEIVE) {
            post->peer = item->peer;
            post->tag = item->tag;
        }
        return true;
    }
    return false;
}

// Leaves it as it is if it was cancelled, or another thread completes it.
static void find_outcome(struct replay *replay, const struct player *player, struct item *post)
{
    if (find_in_event(&player->reader.event, player->next_item + 1, post))
        return;
    struct event_reader ahead = event_reader_fork(&player->reader);
    while (replay->looked_ahead < FREE_EVENTS + EVENTS_FOR_EACH * replay->result.events &&
           rank_file_next(&replay->ranks[player->input].file, &ahead) &&
           !find_in_event(&ahead.event, 0, post))
        replay->looked_ahead++;
    event_reader_drop(&ahead);
}

static bool could_take(const struct item *post, const struct item *message)
{
    return post->communicator == message->communicator &&
           (!post->peer || post->peer == message->peer) &&
           (!post->tag || post->tag == message->tag);
}

void wildcards_resolve(struct replay *replay, const struct player *player, const struct item *item,
                       uint64_t serial)
{
    struct rank_state *rank = &replay->ranks[player->input];
    for (size_t i = 0; i < rank->wildcards.count;) {
        uint32_t index = rank->wildcards.items[i];
        struct pending *post = POOL_AT(&replay->pendings, index);
        if (post->serial >= serial)
            return;
        if (!could_take(&post->item, item)) {
            i++;
            continue;
        }
        remove_at(rank, i);
        find_outcome(replay, player, &post->item);
        channels_place_post(replay, player, index);
    }
}
