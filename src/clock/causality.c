#include "clock/causality.h"

#include <math.h>
#include <sys/param.h>

enum {
    PERIODS = 64,
    WHOLE_RUN = PERIODS, // as a period
    PERIODS_IN_SERIES = 16
};

// A bound on how far a clock is ahead of the other, at one of its times.
struct bound {
    bool exists;
    int64_t time, offset;
};

// The tightest bounds in one period. `clock` is the later one in the network.
struct passage {
    uint32_t clock, other, period;
    struct bound least, most;
};

static void tighten(struct causality *causality, struct passage key, struct bound bound,
                    bool is_least)
{
    uint32_t index =
        map_intern(&causality->index, key.period, (uint64_t)key.clock << 32 | key.other,
                   (uint32_t)causality->passages.count);
    if (index == causality->passages.count)
        *VECTOR_ADD(&causality->passages) = key;
    struct passage *passage = &causality->passages.items[index];
    struct bound *known = is_least ? &passage->least : &passage->most;
    if (!known->exists || (is_least ? bound.offset > known->offset : bound.offset < known->offset))
        *known = bound;
}

void causality_add(struct causality *causality, uint32_t earlier_clock, int64_t earlier,
                   uint32_t later_clock, int64_t later)
{
    bool is_least = earlier_clock > later_clock;
    struct passage key = {MAX(earlier_clock, later_clock), MIN(earlier_clock, later_clock)};
    if (key.clock == key.other || !clock_point_is_sane((struct clock_point){earlier, 0, later}))
        return;
    struct bound bound = {true, is_least ? earlier : later,
                          is_least ? earlier - later : later - earlier};
    const struct clock *clock = &causality->network->clocks.items[key.clock];
    double part = ((double)bound.time - (double)clock->from) /
                  fmax((double)clock->to - (double)clock->from, 1);
    key.period = (uint32_t)fmin(fmax(part * PERIODS, 0), PERIODS - 1);
    tighten(causality, key, bound, is_least);
    key.period = WHOLE_RUN;
    tighten(causality, key, bound, is_least);
}

static void add_exchange(struct clock_pairs *pairs, const struct clock *clocks,
                         const struct passage *passage)
{
    struct bound least = passage->least, most = passage->most;
    // The clocks may have drifted between the two messages.
    double width = fabs((double)(most.offset - least.offset)) +
                   CLOCK_MAX_DRIFT * fabs((double)(most.time - least.time));
    struct clock_pair *pair =
        clock_pairs_get(pairs, clocks[passage->clock].key, clocks[passage->other].key);
    *VECTOR_ADD(&pair->samples) = (struct clock_sample){
        {(least.time + most.time) / 2, (least.offset + most.offset) / 2, llround(width)},
        passage->period / PERIODS_IN_SERIES};
}

// Messages that go one way only can correct the real-time clocks, and bound no error.
static void add_one_way(struct clock_network *network, const struct passage *passage)
{
    const struct clock *clocks = network->clocks.items;
    struct bound bound = passage->least.exists ? passage->least : passage->most;
    int64_t here = clock_line_apply(&clocks[passage->clock].line, bound.time),
            there = clock_line_apply(&clocks[passage->other].line, bound.time - bound.offset);
    if (passage->least.exists ? here > there : here < there)
        *VECTOR_ADD(&network->comparisons) =
            (struct comparison_of_clocks){passage->clock,
                                          passage->other,
                                          {bound.time, bound.offset, 0, CLOCK_UNKNOWN_ERROR},
                                          CLOCK_BY_MESSAGES};
}

void causality_conclude(struct causality *causality)
{
    struct clock_network *network = causality->network;
    SCOPED(clock_pairs) by_period = {0};
    SCOPED(clock_pairs) whole = {0};
    VECTOR_EACH(passage, &causality->passages) {
        if (passage->least.exists && passage->most.exists)
            add_exchange(passage->period == WHOLE_RUN ? &whole : &by_period, network->clocks.items,
                         passage);
        else if (passage->period == WHOLE_RUN)
            add_one_way(network, passage);
    }
    clock_network_compare(network, &by_period, CLOCK_BY_MESSAGES);
    clock_network_compare(network, &whole, CLOCK_BY_MESSAGES);
}

void causality_drop(struct causality *causality)
{
    map_drop(&causality->index);
    VECTOR_FREE(&causality->passages);
}
