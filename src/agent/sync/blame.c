// A thread that waits for a lock blames its holder. One that waits for a region blames all who
// work in it, in equal parts, and an idle one all who work for its pool. Waiting that nobody is to
// blame for is the runtime's own latency, and stays where it is.
#include "agent/sync/blame.h"

#include <sys/param.h>

#include "agent/sync/holds.h"
#include "agent/sync/regions.h"

enum {
    MAX_LEVELS = 8,
    // A longer time off the processor is a sleep, which the next sample knows nothing about.
    MAX_STRETCH = 16,
};

struct state {
    bool waits;
    const struct region *region; // NULL outside any
    uint64_t lock;
};

// The sampled thread's regions, innermost first, and last its pool.
struct levels {
    size_t count;
    const struct region *regions[MAX_LEVELS + 1];
    uint32_t waiting[MAX_LEVELS + 1], working[MAX_LEVELS + 1];
};

static struct state state_of(const struct member *member)
{
    const struct activation *top = member_top(member);
    struct state state = {activity_waits(top->activity), top->region,
                          top->activity == ACTIVITY_WAIT ? top->subject : 0};
    if (member->attempt.lock)
        state = (struct state){true, top->region, member->attempt.lock};
    if (top->activity == ACTIVITY_RESTING && state.region &&
        !regions_runs(state.region, member->rest_serial))
        state.region = NULL;
    return state;
}

static size_t level_of(const struct levels *levels, const struct region *region)
{
    size_t level = 0;
    while (level < levels->count && levels->regions[level] != region)
        level++;
    return level;
}

static void count_in(struct levels *levels, struct state state)
{
    if (state.waits) {
        size_t level = level_of(levels, state.region);
        if (!state.lock && level < levels->count)
            levels->waiting[level]++;
        return;
    }
    size_t level = level_of(levels, state.region);
    for (int steps = 0; level == levels->count; steps++) {
        state.region = steps < MAX_LEVELS ? state.region->parent : NULL;
        level = level_of(levels, state.region);
    }
    for (; level < levels->count; level++)
        levels->working[level]++;
}

static double find_share(const struct member *self, struct state own)
{
    struct levels levels = {0};
    for (const struct region *region = own.region; region && levels.count < MAX_LEVELS;
         region = region->parent)
        levels.regions[levels.count++] = region;
    levels.regions[levels.count++] = NULL;
    double share = 0;
    bool lock_is_held = false;
    for (const struct member *other = members; other; other = other->next) {
        if (!other->is_active)
            continue;
        struct state state = state_of(other);
        if (other->pool == self->pool)
            count_in(&levels, state);
        share += state.lock && other != self && holds_has(self, state.lock);
        lock_is_held |= own.lock && holds_has(other, own.lock);
    }
    if (own.waits)
        return share + (own.lock ? !lock_is_held : !levels.working[0]);
    for (size_t level = 0; level < levels.count; level++)
        share += (double)levels.waiting[level] / MAX(levels.working[level], 1);
    return share;
}

uint64_t blame_sample(struct member *member, uint64_t weight)
{
    struct state own = state_of(member);
    uint64_t now = ticks_now();
    uint64_t waited = member->waited + member_waiting_for(member, now);
    uint64_t working = ticks_between(ticks_between(member->waited_at_sample, waited),
                                     ticks_between(member->sampled_at, now));
    member->sampled_at = now;
    member->waited_at_sample = waited;
    // The others also wait while it is preempted.
    uint64_t time = own.waits ? weight
                              : MIN(MAX(working * NS_PER_US / ticks_per_microsecond, weight),
                                    MAX_STRETCH * weight);
    return (uint64_t)((double)time * find_share(member, own));
}
