#include "agent/sync/holds.h"

#include <sys/param.h>

enum {
    ALL_TIMED = 1000,      // of a thread's first ones at a site
    MICROSECONDS_EACH = 4, // of holding, for each one that is timed
    MAX_STRIDE = 256,
    MEMORY = 16,
    LONG_MICROSECONDS = 1500,
};

uint64_t holds_start_timing(struct tally *tally)
{
    tally->countdown = 0;
    return ticks_now();
}

// It was released by another thread, or is the outermost of very many.
void holds_make_room(struct member *member)
{
    memmove(member->holds, member->holds + 1, --member->hold_count * sizeof *member->holds);
}

struct hold *holds_find(const struct member *member, uint64_t subject)
{
    for (uint32_t i = member->hold_count; i--;)
        if (member->holds[i].subject == subject)
            return (struct hold *)&member->holds[i];
    return NULL;
}

static void add_time(struct member *member, struct tally *tally, uint64_t ticks)
{
    // Samples find the others that are as long.
    bool is_long = ticks > LONG_MICROSECONDS * ticks_per_microsecond;
    tally->sums[TALLY_EXEC] += ticks + (is_long ? tally->usual_hold : ticks) * tally->stride;
    tally->sums[TALLY_UNTIMED] += tally->stride;
    tally->usual_hold += ticks / MEMORY - tally->usual_hold / MEMORY + 1;
    uint64_t mean = MIN(MICROSECONDS_EACH * ticks_per_microsecond / tally->usual_hold, MAX_STRIDE);
    member->random = hash_pair(member->random, member->random + 1);
    bool times_all = tally->sums[TALLY_COUNT] < ALL_TIMED || members_trace || mean < 2;
    tally->countdown = tally->stride = times_all ? 0 : (uint32_t)(member->random % (2 * mean));
}

void holds_end(struct member *member, uint64_t subject, const struct site *closer)
{
    struct hold *hold = holds_find(member, subject);
    if (!hold)
        return;
    if (hold->began)
        add_time(member, &member->tallies[hold->site->number],
                 ticks_between(hold->began + ticks_overhead, ticks_now()));
    if (closer)
        sites_note_closer(hold->site, closer);
    for (member->hold_count--; hold < member->holds + member->hold_count; hold++)
        hold[0] = hold[1];
}

static struct tally *find_untimed(struct member *member)
{
    if (member->quick.lock)
        return member->quick.tally;
    const struct hold *last = member->hold_count ? &member->holds[member->hold_count - 1] : NULL;
    return last && last->site && !last->began ? &member->tallies[last->site->number] : NULL;
}

void holds_sample(struct member *member)
{
    struct tally *tally = find_untimed(member);
    struct sighted_hold *seen = &member->sighted;
    uint64_t now = ticks_now(), count = tally ? tally->sums[TALLY_COUNT] : 0;
    bool is_same = tally && tally == seen->tally && count == seen->count;
    // The first interval also stands for the halves before the first sample and after the last.
    if (is_same)
        tally->sums[TALLY_EXEC] += ticks_between(seen->time, now) * (seen->is_again ? 1 : 2);
    *seen = (struct sighted_hold){tally, count, now, is_same};
}
