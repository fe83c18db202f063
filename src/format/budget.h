// Keeps a data file within --max-size: the fuller it is, the fewer samples are stored, and each
// stands for more. Signal-safe.
#pragma once

#include "format/writer.h"

enum {
    BUDGET_LEAST = 8 << 10,
    BUDGET_MAX_HALVINGS = 24,
};

// What --max-size is by default, for a job of that many ranks, or 0.
static inline uint64_t budget_default(uint64_t ranks)
{
    const uint64_t most = 256 << 20, least = 1 << 20,
                   share = (UINT64_C(16) << 30) / (ranks ? ranks : 1);
    return share > most ? most : share < least ? least : share;
}

// How often the rate has been halved. A quarter of the budget has the full rate, half of it has
// eight halvings, and the rest has all the others. So each stage lasts about twice as long as the
// one before, and no run is too long.
static inline unsigned budget_halvings(const struct data_file *file)
{
    uint64_t used = file->end - file->traced, parts = file->budget ? used * 128 / file->budget : 0;
    uint64_t halvings = parts < 32 ? 0 : parts < 96 ? (parts - 24) / 8 : parts - 96 + 9;
    return halvings < BUDGET_MAX_HALVINGS ? (unsigned)halvings : BUDGET_MAX_HALVINGS;
}

// Whether to store a sample of that weight, whose usual one is `period`. If so it stands for all of
// `*credit`, which the caller then clears. Heavier ones are likelier, so no kind is favoured.
static inline bool budget_admits(const struct data_file *file, uint64_t *credit, uint64_t weight,
                                 uint64_t period)
{
    unsigned halvings = budget_halvings(file);
    *credit += weight;
    return !halvings || (*credit + period / 2) >> halvings >= period;
}
