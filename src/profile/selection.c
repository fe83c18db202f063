#include "profile/selection.h"

#include <inttypes.h>

#include "profile/conditions.h"
#include "profile/focus.h"
#include "profile/mpi_calls.h"
#include "profile/naming.h"
#include "profile/quality.h"
#include "profile/thread_costs.h"

static bool has_pattern(const struct filter *filter)
{
    return filter_has(filter, FILTER_FOCUS) || filter_has(filter, FILTER_IGNORE);
}

// A summary's sums are of no one thread, and have been counted again.
static bool is_left_out(const struct profile *profile, uint32_t thread)
{
    return !profile->details && profile->threads.items[thread].is_left_out;
}

static void keep_costs(struct profile *profile)
{
    size_t kept = 0;
    uint32_t *witnesses = profile->tape ? profile->tape->witnesses.items : NULL;
    VECTOR_EACH(cost, &profile->costs) {
        if (!cost->weight || is_left_out(profile, cost->thread))
            continue;
        if (witnesses)
            witnesses[kept] = witnesses[cost - profile->costs.items];
        profile->costs.items[kept++] = *cost;
    }
    profile->costs.count = kept;
}

static void count_samples(struct profile *profile)
{
    struct run_facts *facts = &profile->facts;
    facts->samples = facts->complete = 0;
    memset(facts->stack_ends, 0, sizeof facts->stack_ends);
    VECTOR_EACH(metric, &profile->metrics)
        metric->samples = 0;
    VECTOR_EACH(thread, &profile->threads)
        thread->samples = profile->details ? thread->samples : 0;
    VECTOR_EACH(hit, &profile->hits) {
        if (is_left_out(profile, hit->thread))
            continue;
        profile->metrics.items[hit->metric].samples += hit->samples;
        if (hit->metric != METRIC_CPU)
            continue;
        if (!profile->details)
            profile->threads.items[hit->thread].samples += hit->samples;
        facts->samples += hit->samples;
        facts->complete += stack_end_is_complete(hit->stack_end) ? hit->samples : 0;
        if (hit->stack_end < STACK_ENDS)
            facts->stack_ends[hit->stack_end] += hit->samples;
    }
    profile->hits.count = 0;
}

// Listings find the code to show by the paths, so those without a cost must go.
static void prune_nodes(struct profile *profile)
{
    struct node *nodes = profile->nodes.items;
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, profile->nodes.count);
    VECTOR_EACH(cost, &profile->costs)
        for (uint32_t node = cost->node; node != NODE_ROOT && !places[node];
             node = nodes[node].parent)
            places[node] = NONE;
    map_drop(&profile->node_index);
    uint32_t kept = NODE_ROOT + 1;
    for (size_t i = kept; i < profile->nodes.count; i++) {
        if (!places[i])
            continue;
        nodes[kept] = (struct node){places[nodes[i].parent], nodes[i].site};
        map_intern(&profile->node_index, nodes[kept].parent, nodes[kept].site, kept);
        places[i] = kept++;
    }
    instants_renumber(&profile->mpi.instants, places, profile->nodes.count);
    profile->nodes.count = kept;
    VECTOR_EACH(cost, &profile->costs)
        cost->node = places[cost->node];
}

static bool *find_threads_with_costs(const struct profile *profile)
{
    bool *has_cost = NEW_ARRAY(bool, profile->threads.count);
    VECTOR_EACH(cost, &profile->costs)
        has_cost[cost->thread] |= cost->weight && !is_left_out(profile, cost->thread);
    return has_cost;
}

static void leave_out_idle_threads(struct profile *profile, const bool *has_cost)
{
    for (size_t i = 0; i < profile->threads.count; i++)
        profile->threads.items[i].is_left_out = !profile->threads.items[i].samples && !has_cost[i];
}

// A mark has no processor and no stack, so under such filters it stays or goes with its thread.
static void keep_marks(struct profile *profile)
{
    const struct filter *filter = &profile->filter;
    bool follows_thread = filter_has(filter, FILTER_CPU) || has_pattern(filter);
    size_t kept = 0;
    VECTOR_EACH(mark, &profile->marks) {
        const struct thread *thread = &profile->threads.items[mark->thread];
        if ((follows_thread ? !thread->is_left_out : thread_is_listed(thread, filter)) &&
            filter_admits(filter, FILTER_TIME, mark->time) &&
            (!filter_has(filter, FILTER_MARK) ||
             filter_names_mark(filter, mark->name, strlen(mark->name))))
            profile->marks.items[kept++] = *mark;
    }
    profile->facts.unfiltered_marks = profile->marks.count;
    profile->marks.count = kept;
}

// A construct has no stack, so under a pattern it goes by its function.
static bool *find_kept_constructs(const struct profile *profile)
{
    const struct sync_data *sync = &profile->sync;
    bool *is_kept = NEW_ARRAY(bool, sync->sites.count);
    SCOPED_FREE bool *has_cost = NEW_ARRAY(bool, profile->functions.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        uint32_t function = profile->sites.items[profile->nodes.items[i].site].function;
        if (function != NONE) // as it is in a view without names
            has_cost[function] = true;
    }
    for (size_t i = 0; i < sync->sites.count; i++) {
        const struct construct_site *site = &sync->sites.items[i];
        is_kept[i] = !has_pattern(&profile->filter) ||
                     (site->label && site->function < profile->functions.count &&
                      focus_keeps(&profile->filter, site->label, has_cost[site->function]));
    }
    return is_kept;
}

// Keeps `each` item of which the condition holds, unless the filter does not list its thread.
#define KEEP_LISTED(vector, condition)                                                     \
    do {                                                                                   \
        size_t kept = 0;                                                                   \
        VECTOR_EACH(each, vector)                                                          \
            if ((condition) &&                                                             \
                thread_is_listed(&profile->threads.items[each->thread], &profile->filter)) \
                (vector)->items[kept++] = *each;                                           \
        (vector)->count = kept;                                                            \
    } while (0)

static void keep_constructs(struct profile *profile)
{
    struct sync_data *sync = &profile->sync;
    SCOPED_FREE bool *is_kept = find_kept_constructs(profile);
    KEEP_LISTED(&sync->encounters, is_kept[each->construct]);
    KEEP_LISTED(&sync->calls, is_kept[each->construct]);
    KEEP_LISTED(&profile->mpi.waits, is_kept[each->construct]);
    KEEP_LISTED(&profile->mpi.traffic, true);
    KEEP_LISTED(&profile->mpi.pooled_waits, is_kept[each->construct]);
    for (size_t i = 0; i < sync->sites.count; i++)
        sync->sites.items[i].is_left_out = !is_kept[i];
}

static void warn_of_little(struct profile *profile, uint64_t samples_before)
{
    uint64_t samples = profile->facts.samples;
    bool has_waits = false; // which may be what the filter is for
    VECTOR_EACH(cost, &profile->costs)
        has_waits |= cost->metric > METRIC_KERNEL && profile->metrics.items[cost->metric].is_time;
    SCOPED(text) options = {0};
    filter_describe(&options, &profile->filter);
    if (!profile->costs.count && !profile->filter.has_warned)
        profile_warn(profile, "%s leaves nothing: no sample matches; widen the filter",
                     options.chars);
    else if (profile->costs.count && !has_waits && samples < FEW_SAMPLES &&
             samples_before >= FEW_SAMPLES)
        profile_warn(profile,
                     "the filter leaves only %" PRIu64 " sample%s of CPU time, so its shares are "
                     "rough; widen it, or record with a higher -F",
                     samples, string_plural(samples));
}

void selection_name_and_apply(struct profile *profile, unsigned naming)
{
    const struct filter *filter = &profile->filter;
    if (has_pattern(filter))
        focus_name_and_apply(profile, naming);
    else
        profile_name_sites(profile, naming);
    if (!filter->kinds)
        return;
    conditions_warn(profile);
    VECTOR_EACH(thread, &profile->threads)
        thread->is_left_out = !thread_is_listed(thread, filter);
    uint64_t samples_before = profile->facts.samples;
    SCOPED_FREE bool *has_cost =
        profile->details ? thread_costs_recount(profile) : find_threads_with_costs(profile);
    keep_costs(profile);
    count_samples(profile);
    prune_nodes(profile);
    if (filter->kinds & ~(1U << FILTER_THREAD | 1U << FILTER_PROCESS | 1U << FILTER_RANK))
        leave_out_idle_threads(profile, has_cost);
    keep_marks(profile);
    keep_constructs(profile);
    warn_of_little(profile, samples_before);
}

size_t selection_count_threads(const struct profile *profile)
{
    size_t count = 0;
    VECTOR_EACH(thread, &profile->threads)
        count += !thread->is_left_out;
    return count;
}

size_t selection_count_processes(const struct profile *profile)
{
    size_t count = 0;
    uint32_t last = NONE; // a process's threads lie together
    VECTOR_EACH(thread, &profile->threads) {
        if (!thread->is_left_out && thread->process != last) {
            last = thread->process;
            count++;
        }
    }
    return count;
}
