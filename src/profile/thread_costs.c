#include "profile/thread_costs.h"

#include "base/parallel.h"

static uint32_t *create_nones(size_t count)
{
    return memset(NEW_ARRAY(uint32_t, count), 0xff, count * sizeof(uint32_t));
}

struct thread_costs thread_costs_open(const struct profile *profile)
{
    struct thread_costs costs = {profile};
    if (!profile->details) {
        costs.grouping = GROUPING_OF(&profile->costs, NULL, profile->threads.count);
        return costs;
    }
    costs.cost_of = create_nones(profile->details->column_counts[DETAIL_COSTS]);
    for (uint32_t i = 0; i < profile->costs.count; i++)
        if (profile->costs.items[i].weight)
            costs.cost_of[profile->costs.items[i].thread] = i;
    return costs;
}

static void read_kept(const struct profile *profile, uint32_t thread, enum detail_kind kind,
                      const uint32_t *places, struct detail_list *list)
{
    list->each.count = 0;
    if (profile->threads.items[thread].is_left_out)
        return;
    details_read(profile->details, thread, kind, list);
    size_t kept = 0;
    for (size_t i = 0, count = list->each.count; i < count; i++) {
        struct detail detail = list->each.items[i];
        list->each.items[kept] = (struct detail){places[detail.column], detail.value};
        kept += places[detail.column] != NONE;
    }
    list->each.count = kept;
}

void thread_costs_read(const struct thread_costs *costs, uint32_t thread, struct detail_list *list)
{
    if (costs->cost_of) {
        read_kept(costs->profile, thread, DETAIL_COSTS, costs->cost_of, list);
        return;
    }
    list->each.count = 0;
    for (size_t at = costs->grouping.starts[thread]; at < costs->grouping.starts[thread + 1];
         at++) {
        size_t index = costs->grouping.order[at];
        *VECTOR_ADD(&list->each) =
            (struct detail){(uint32_t)index, costs->profile->costs.items[index].weight};
    }
}

void thread_costs_drop(struct thread_costs *costs)
{
    grouping_drop(&costs->grouping);
    free(costs->cost_of);
}

// A comparison may have put the metrics in another order.
static void copy_totals(const struct profile *profile, uint64_t *totals)
{
    const struct details *details = profile->details;
    SCOPED_FREE uint32_t *metrics = create_nones(details->metric_count);
    VECTOR_EACH(cost, &profile->costs)
        metrics[details->metrics.items[cost->thread]] = cost->metric;
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        for (size_t i = 0; i < details->metric_count; i++)
            if (metrics[i] != NONE && !profile->threads.items[thread].is_left_out)
                totals[thread * profile->metrics.count + metrics[i]] =
                    details->totals.items[thread * details->metric_count + i];
}

uint64_t *thread_costs_totals(const struct profile *profile)
{
    size_t width = profile->metrics.count;
    uint64_t *totals = NEW_ARRAY(uint64_t, profile->threads.count * width);
    if (profile->details) {
        copy_totals(profile, totals);
        return totals;
    }
    VECTOR_EACH(cost, &profile->costs)
        totals[cost->thread * width + cost->metric] += cost->weight;
    return totals;
}

struct recount {
    struct profile *profile;
    const uint32_t *places[DETAIL_KINDS];
    size_t shares;
    uint64_t *sums[DETAIL_KINDS]; // by share of the threads, and cost or hit
    bool *has_cost;
};

static void recount_share(void *context, size_t share)
{
    const struct recount *recount = context;
    struct profile *profile = recount->profile;
    struct details *details = profile->details;
    uint64_t *weights = recount->sums[DETAIL_COSTS] + share * profile->costs.count,
             *samples = recount->sums[DETAIL_HITS] + share * profile->hits.count;
    SCOPED(detail_list) list = {0};
    size_t end = profile->threads.count * (share + 1) / recount->shares;
    for (size_t thread = profile->threads.count * share / recount->shares; thread < end; thread++) {
        uint64_t *totals = &details->totals.items[thread * details->metric_count];
        memset(totals, 0, details->metric_count * sizeof *totals);
        read_kept(profile, (uint32_t)thread, DETAIL_COSTS, recount->places[DETAIL_COSTS], &list);
        recount->has_cost[thread] = list.each.count != 0;
        VECTOR_EACH(each, &list.each) {
            weights[each->column] += each->value;
            totals[profile->costs.items[each->column].metric] += each->value;
        }
        read_kept(profile, (uint32_t)thread, DETAIL_HITS, recount->places[DETAIL_HITS], &list);
        uint64_t own = 0;
        VECTOR_EACH(each, &list.each) {
            samples[each->column] += each->value;
            own += profile->hits.items[each->column].metric == METRIC_CPU ? each->value : 0;
        }
        profile->threads.items[thread].samples = own;
    }
}

static uint64_t sum_shares(const struct recount *recount, enum detail_kind kind, size_t count,
                           size_t index)
{
    uint64_t sum = 0;
    for (size_t share = 0; share < recount->shares; share++)
        sum += recount->sums[kind][share * count + index];
    return sum;
}

bool *thread_costs_recount(struct profile *profile)
{
    SCOPED(thread_costs) costs = thread_costs_open(profile);
    SCOPED_FREE uint32_t *hit_of = create_nones(profile->details->column_counts[DETAIL_HITS]);
    for (uint32_t i = 0; i < profile->hits.count; i++)
        if (profile->hits.items[i].samples)
            hit_of[profile->hits.items[i].thread] = i;
    size_t shares = parallel_width();
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, shares * profile->costs.count);
    SCOPED_FREE uint64_t *samples = NEW_ARRAY(uint64_t, shares * profile->hits.count);
    struct recount recount = {profile,
                              {costs.cost_of, hit_of},
                              shares,
                              {weights, samples},
                              NEW_ARRAY(bool, profile->threads.count)};
    parallel_for(shares, recount_share, &recount);
    for (size_t i = 0; i < profile->costs.count; i++)
        profile->costs.items[i].weight =
            sum_shares(&recount, DETAIL_COSTS, profile->costs.count, i);
    for (size_t i = 0; i < profile->hits.count; i++)
        profile->hits.items[i].samples = sum_shares(&recount, DETAIL_HITS, profile->hits.count, i);
    return recount.has_cost;
}
