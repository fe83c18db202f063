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
    uint64_t end = file->end, exempt = file->exempt, used = end > exempt ? end - exempt : 0,
             parts = file->budget ? used * 128 / file->budget : 0;
    uint64_t halvings = parts < 32 ? 0 : parts < 96 ? (parts - 24) / 8 : parts - 96 + 9;
    return halvings < BUDGET_MAX_HALVINGS ? (unsigned)halvings : BUDGET_MAX_HALVINGS;
}

// The weight with which to store a sample, whose usual one is `period`; 0 to drop it. `*phase`
// belongs to the thread and starts at 0. Threads are given phases that spread evenly, so those too
// short for the lowered rate are still sampled in proportion to their time.
static inline uint64_t budget_admit(struct data_file *file, double *phase, uint64_t weight,
                                    uint64_t period)
{
    const uint32_t golden = 0x9e3779b9;
    unsigned halvings = budget_halvings(file);
    if (!halvings)
        return weight;
    if (*phase == 0)
        *phase = (++file->phases * golden) / 0x1p32;
    uint64_t stride = period << halvings;
    *phase += (double)weight / (double)stride;
    uint64_t strides = (uint64_t)*phase;
    *phase -= (double)strides;
    return strides * stride;
}
