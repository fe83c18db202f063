// Tells which of a fixed number of players is due first. It is a tournament, in which a change
// replays only the matches of one player, without a branch.
#pragma once

#include <stdint.h>

#include "base/memory.h"

// The time, and then what decides a tie. The low 32 bits are the player's number.
typedef __int128 agenda_key;

struct agenda {
    agenda_key *winners; // the final's at 1, and the players themselves from `size` on
    size_t size;
};

static inline agenda_key agenda_key_of(int64_t time, uint32_t order, uint32_t player)
{
    return (agenda_key)time * ((agenda_key)1 << 64) + ((uint64_t)order << 32 | player);
}

// At first none is ever due.
static inline struct agenda agenda_create(size_t players)
{
    struct agenda agenda = {NEW_ARRAY(agenda_key, 2 * players + 2), players};
    for (size_t i = 0; i < 2 * players + 2; i++)
        agenda.winners[i] = agenda_key_of(INT64_MAX, UINT32_MAX, 0);
    return agenda;
}

static inline void agenda_set(struct agenda *agenda, agenda_key key)
{
    size_t place = agenda->size + (uint32_t)key;
    for (agenda->winners[place] = key; place > 1; agenda->winners[place /= 2] = key) {
        agenda_key rival = agenda->winners[place ^ 1];
        key = rival < key ? rival : key;
    }
}

static inline int64_t agenda_time(const struct agenda *agenda)
{
    return (int64_t)(agenda->winners[1] >> 64);
}

static inline uint32_t agenda_player(const struct agenda *agenda)
{
    return (uint32_t)agenda->winners[1];
}

static inline void agenda_drop(struct agenda *agenda)
{
    free(agenda->winners);
}
