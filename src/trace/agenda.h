// Tells which of a fixed number of players is due first. It is a tournament, in which a change
// replays only the matches of one player, without a branch.
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/wide.h"

// The time, and then what decides a tie. The low 32 bits are the player's number.
typedef wide agenda_key;

#define AGENDA_SIGN (UINT64_C(1) << 63) // flipping it puts negative times first

struct agenda {
    agenda_key *winners; // the final's at 1, and the players themselves from `size` on
    size_t size;
};

static inline agenda_key agenda_key_of(int64_t time, uint32_t order, uint32_t player)
{
    return wide_make((uint64_t)time ^ AGENDA_SIGN, (uint64_t)order << 32 | player);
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
    size_t place = agenda->size + (uint32_t)wide_low(key);
    for (agenda->winners[place] = key; place > 1; agenda->winners[place /= 2] = key)
        key = wide_least(agenda->winners[place ^ 1], key);
}

static inline int64_t agenda_time(const struct agenda *agenda)
{
    return (int64_t)(wide_high(agenda->winners[1]) ^ AGENDA_SIGN);
}

static inline uint32_t agenda_player(const struct agenda *agenda)
{
    return (uint32_t)wide_low(agenda->winners[1]);
}

static inline void agenda_drop(struct agenda *agenda)
{
    free(agenda->winners);
}
