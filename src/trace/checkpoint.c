#include "trace/checkpoint.h"

#include "trace/channels.h"
#include "trace/gatherings.h"

static void code_player(struct codec *codec, struct player *player)
{
    const struct item *collective = player->shown.collective;
    size_t item = collective && player->state != PLAYER_ENTERS
                      ? (size_t)(collective - player->reader.event.items.items) + 1
                      : 0;
    codec_bytes(codec, player, offsetof(struct player, reader));
    if (player->state != PLAYER_HAS_ENDED) {
        event_reader_code(codec, &player->reader);
        CODE(codec, item);
    }
    if (codec->arena)
        player->shown.collective = item ? &player->reader.event.items.items[item - 1] : NULL;
}

static void code_rank(struct codec *codec, struct rank_state *rank)
{
    CODE(codec, rank->file.is_torn);
    CODE(codec, rank->players_left);
    CODE(codec, rank->has_gaps);
    CODE_PLAIN(codec, &rank->wildcards);
    CODE(codec, rank->resumed);
    CODE(codec, rank->began);
}

void checkpoint_code(struct codec *codec, struct replay *replay)
{
    VECTOR_EACH(player, &replay->players)
        code_player(codec, player);
    for (size_t i = 0; i < replay->request->input_count; i++)
        code_rank(codec, &replay->ranks[i]);
    VECTOR_EACH(communicator, &replay->communicators)
        CODE(codec, communicator->live);
    CODE_POOL(codec, &replay->calls);
    CODE_POOL(codec, &replay->pendings);
    VECTOR_EACH(pending, &replay->pendings.all)
        if (codec->arena)
            pending->membership =
                replay_membership(replay, pending->input, pending->item.communicator);
    map_code(codec, &replay->pending_index);
    CODE(codec, replay->looked_ahead);
    CODE(codec, replay->result.events);
    channels_code(codec, replay->channels);
    gatherings_code(codec, replay->gatherings);
}
