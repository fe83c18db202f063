#include "clock/network.h"

#include <math.h>
#include <sys/param.h>

#include "base/sys.h"

uint32_t clock_network_add(struct clock_network *network, struct clock clock)
{
    uint32_t index = map_intern(&network->index, 0, clock.key, (uint32_t)network->clocks.count);
    if (index == network->clocks.count)
        *VECTOR_ADD(&network->clocks) = clock;
    struct clock *known = &network->clocks.items[index];
    known->from = MIN(known->from, clock.from);
    known->to = MAX(known->to, clock.to);
    return index;
}

size_t clock_network_compare(struct clock_network *network, const struct clock_pairs *pairs,
                             enum clock_source source)
{
    size_t before = network->comparisons.count;
    VECTOR_EACH(pair, &pairs->each) {
        uint32_t own = map_find(&network->index, 0, pair->clock),
                 other = map_find(&network->index, 0, pair->other);
        if (own == NONE || other == NONE || own == other || !pair->samples.count)
            continue;
        const struct clock *clock = &network->clocks.items[own];
        *VECTOR_ADD(&network->comparisons) = (struct comparison_of_clocks){
            own, other, clock_fit(pair, clock->from, clock->to), source};
    }
    return network->comparisons.count - before;
}

// Damaged numbers may wrap around, and must do no worse.
static int64_t less(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

int64_t clock_line_apply(const struct clock_line *line, int64_t time)
{
    return less(less(time, line->offset), llround(line->drift * (double)less(time, line->time)));
}

int64_t clock_line_undo(const struct clock_line *line, int64_t other_time)
{
    int64_t elapsed = less(other_time, less(line->time, line->offset));
    return less(line->time, less(0, llround((double)elapsed / (1 - line->drift))));
}

// Lets a clock go by its neighbour in a comparison, if that is better than what it has.
static bool improve(struct clock_network *network, const struct comparison_of_clocks *step,
                    bool is_reversed)
{
    struct clock *clock = &network->clocks.items[is_reversed ? step->other : step->clock];
    const struct clock *known = &network->clocks.items[is_reversed ? step->clock : step->other];
    double error = known->line.error + step->line.error;
    if (!(error < clock->line.error))
        return false;
    int64_t there = (is_reversed ? clock_line_undo : clock_line_apply)(&step->line, clock->from);
    double pace = is_reversed ? 1 / (1 - step->line.drift) : 1 - step->line.drift;
    clock->line =
        (struct clock_line){clock->from, less(clock->from, clock_line_apply(&known->line, there)),
                            1 - pace * (1 - known->line.drift), error};
    clock->source = MAX(step->source, known->source);
    return true;
}

static void spread(struct clock_network *network)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        VECTOR_EACH(step, &network->comparisons) {
            has_changed |= improve(network, step, false);
            has_changed |= improve(network, step, true);
        }
    }
}

// The kernel's offset is exact, unless a measurement shows that it is not the same kernel after
// all, as where two machines were started from one snapshot.
static void follow_kernels(struct clock_network *network)
{
    SCOPED(map) best = {0};
    for (uint32_t i = 0; i < network->clocks.count; i++) {
        const struct clock *clock = &network->clocks.items[i];
        const struct clock *first = &network->clocks.items[map_intern(&best, 0, clock->boot, i)];
        struct clock_line exact = {clock->from, less(clock->time_offset, first->time_offset)};
        bool agrees = true;
        for (int end = 0; end <= 1 && first->line.error < CLOCK_UNKNOWN_ERROR; end++) {
            int64_t time = end ? clock->to : clock->from;
            int64_t gap = less(clock_line_apply(&first->line, clock_line_apply(&exact, time)),
                               clock_line_apply(&clock->line, time));
            agrees &= fabs((double)gap) <= clock->line.error + first->line.error;
        }
        if (first != clock && agrees)
            *VECTOR_ADD(&network->comparisons) = (struct comparison_of_clocks){
                i, (uint32_t)(first - network->clocks.items), exact, CLOCK_BY_KERNEL};
    }
}

static struct clock_line by_real_time(const struct clock_network *network,
                                      const struct clock *clock)
{
    return (struct clock_line){clock->from,
                               less(network->clocks.items->real_offset, clock->real_offset), 0,
                               CLOCK_UNKNOWN_ERROR};
}

// Messages only bound an offset, loosely if few are quick. Within that, real time is the better
// guess.
static void prefer_real_time(const struct clock_network *network, struct clock *clock)
{
    struct clock_line guess = by_real_time(network, clock);
    double gap = 0;
    for (int end = 0; end <= 1; end++) {
        int64_t time = end ? clock->to : clock->from;
        gap = fmax(gap, fabs((double)less(clock_line_apply(&guess, time),
                                          clock_line_apply(&clock->line, time))));
    }
    guess.error = clock->line.error + gap;
    if (clock->source == CLOCK_BY_MESSAGES && gap <= clock->line.error &&
        guess.error < CLOCK_UNKNOWN_ERROR)
        clock->line = guess;
}

void clock_network_solve(struct clock_network *network)
{
    struct clock *reference = network->clocks.items;
    VECTOR_EACH(clock, &network->clocks)
        clock->line = (struct clock_line){.error = INFINITY};
    reference->line.error = 0;
    reference->source = CLOCK_IS_REFERENCE;
    size_t measured = network->comparisons.count;
    spread(network);
    follow_kernels(network);
    spread(network);
    VECTOR_EACH(clock, &network->clocks) {
        if (clock->line.error < INFINITY)
            continue;
        clock->line = by_real_time(network, clock);
        clock->source = CLOCK_BY_REAL_TIME;
        if (network->comparisons.count)
            spread(network);
    }
    VECTOR_EACH(clock, &network->clocks)
        prefer_real_time(network, clock);
    network->comparisons.count = measured;
}

void clock_network_drop(struct clock_network *network)
{
    VECTOR_FREE(&network->clocks);
    VECTOR_FREE(&network->comparisons);
    map_drop(&network->index);
}
