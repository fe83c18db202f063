#include "profile/blames.h"

#include <sys/param.h>

#include "base/sys.h"

enum {
    // A rank with samples for less than this part of a long wait was not running at all.
    LEAST_SAMPLED = 50,
    LONG_WAIT = 10, // periods of the sampler
};

static struct blame *blame_of(struct blames *blames, struct blame key)
{
    uint32_t index = map_intern(&blames->index, key.row, (uint64_t)key.rank << 32 | key.function,
                                (uint32_t)blames->each.count);
    if (index == blames->each.count)
        *VECTOR_ADD(&blames->each) = key;
    return &blames->each.items[index];
}

// Gives the rank's part, unless the wait only tells of samples.
static struct blame *add_cause(struct blames *blames, uint32_t row, const struct wait *wait)
{
    struct blame *rank = blame_of(blames, (struct blame){row, wait->cause_rank, NONE});
    *(wait->cause_site == NONE ? &rank->time : &rank->sampled) += wait->time;
    if (wait->cause_site == NONE)
        return rank;
    blame_of(blames, (struct blame){row, wait->cause_rank, wait->cause_function})->time +=
        wait->time;
    return NULL;
}

void blames_add(struct blames *blames, uint32_t kind, uint64_t key, const struct wait *wait)
{
    uint32_t index = map_intern(&blames->row_index, kind, key, (uint32_t)blames->rows.count);
    if (index == blames->rows.count)
        *VECTOR_ADD(&blames->rows) = (struct blamed_row){wait};
    struct blame *rank = wait->cause_rank == NONE ? NULL : add_cause(blames, index, wait);
    if (rank)
        rank->longest = MAX(rank->longest, wait->time);
    if (wait->cause_site != NONE)
        return;
    struct blamed_row *row = &blames->rows.items[index];
    row->time += wait->time;
    row->count += wait->count;
    row->is_estimate |= wait->is_estimate;
    row->lacks_causes |= wait->cause_rank == NONE;
}

void blames_add_pooled(struct blames *blames, uint32_t kind, uint64_t key, const struct wait *wait)
{
    uint32_t index = map_find(&blames->row_index, kind, key);
    if (index == NONE)
        return;
    add_cause(blames, index, wait);
    blames->rows.items[index].lacks_causes = false;
}

void blames_settle(struct blames *blames)
{
    VECTOR_EACH(blame, &blames->each) {
        struct blamed_row *row = &blames->rows.items[blame->row];
        if (blame->function == NONE && (!row->rank || blame->time > row->rank->time))
            row->rank = blame;
    }
    VECTOR_EACH(blame, &blames->each) {
        struct blamed_row *row = &blames->rows.items[blame->row];
        if (blame->function != NONE && blame->function != SITE_SONDE &&
            blame->rank == row->rank->rank && (!row->function || blame->time > row->function->time))
            row->function = blame;
    }
}

void blames_drop(struct blames *blames)
{
    map_drop(&blames->row_index);
    map_drop(&blames->index);
    VECTOR_FREE(&blames->rows);
    VECTOR_FREE(&blames->each);
}

static uint64_t key_of(const char *call)
{
    return XXH3_64bits(call, strlen(call));
}

struct blames blames_by_call(const struct profile *profile)
{
    struct blames blames = {0};
    VECTOR_EACH(wait, &profile->mpi.waits)
        blames_add(&blames, profile->threads.items[wait->thread].rank,
                   key_of(profile->sync.sites.items[wait->construct].call), wait);
    blames_settle(&blames);
    return blames;
}

// The late rank's own waits in the call that it was seen in, if they can explain its lateness.
static const struct blamed_row *
find_next(const struct profile *profile, const struct blames *by_call, const struct blamed_row *row)
{
    if (!row->function)
        return NULL;
    const char *name = profile->functions.items[row->function->function].name;
    uint32_t index = map_find(&by_call->row_index, row->rank->rank, key_of(name));
    return index != NONE && by_call->rows.items[index].time >= row->rank->longest / 2
               ? &by_call->rows.items[index]
               : NULL;
}

uint32_t blames_cause(const struct profile *profile, const struct blames *by_call,
                      const struct blamed_row *row)
{
    if (!row->rank)
        return NONE;
    uint64_t rate = profile->facts.requested_rate;
    bool is_long =
        rate && row->rank->time > LONG_WAIT * (NS_PER_SECOND / rate + profile->facts.tick);
    // A rank that waits may give its processor away, and --cpu may have left out its samples.
    if (is_long && row->rank->sampled < row->rank->time / LEAST_SAMPLED &&
        !find_next(profile, by_call, row) && !filter_has(&profile->filter, FILTER_CPU))
        return SITE_UNSAMPLED;
    return row->function ? row->function->function : NONE;
}

const struct blamed_row *blames_origin(const struct profile *profile, const struct blames *by_call,
                                       const struct blamed_row *row)
{
    const struct blamed_row *at = find_next(profile, by_call, row);
    for (size_t steps = 0; at && steps < by_call->rows.count; steps++) {
        const struct blamed_row *next = find_next(profile, by_call, at);
        if (!next)
            return at;
        at = next;
    }
    return NULL; // or they go round in a circle
}
