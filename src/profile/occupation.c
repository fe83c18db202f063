#include "profile/occupation.h"

#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "profile/causes.h"
#include "profile/constructs.h"
#include "profile/ranks.h"
#include "profile/thread_costs.h"
#include "profile/utilisation.h"

enum {
    BUSY_PARTS = 50 // a thread that ran for less than one of these parts of its life only helps
};

static const double MORE_THAN_LOADING = 0.25 * NS_PER_SECOND;

struct edge {
    uint32_t rank, thread;
    uint64_t time;
    int step;
};

static int by_rank_then_time(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return a->rank != b->rank   ? COMPARE(a->rank, b->rank)
           : a->time != b->time ? COMPARE(a->time, b->time)
                                : COMPARE(a->step, b->step);
}

// The first thread is no worker of its own if it only ran while the others did not.
static uint64_t count_in_rank(const struct profile *profile, const uint64_t *cpu,
                              const struct edge *first, const struct edge *end)
{
    uint32_t leader = NONE;
    for (const struct edge *edge = first; edge < end; edge++)
        leader = MIN(leader, edge->thread);
    int64_t alive = 0, most = 0;
    double others = 0;
    for (const struct edge *edge = first; edge < end; edge++) {
        alive += edge->thread == leader ? 0 : edge->step;
        most = MAX(most, alive);
        others += edge->thread != leader && edge->step > 0 ? (double)cpu[edge->thread] : 0;
    }
    const struct thread *own = &profile->threads.items[leader];
    double life = (double)(own->ended - own->began), busy = (double)cpu[leader];
    bool works_along =
        !most || profile->sync.module != NONE || busy + others / (double)most > 1.1 * life;
    return (uint64_t)most + works_along;
}

static uint64_t count_recorded_workers(const struct profile *profile)
{
    SCOPED_FREE uint64_t *cpu = thread_costs_totals(profile);
    size_t ranks = ranks_count(profile);
    uint64_t busiest = 0;
    for (size_t i = 0; i < profile->threads.count; i++)
        busiest = MAX(busiest, cpu[i] = cpu[i * profile->metrics.count + METRIC_CPU]);
    VECTOR(struct edge) edges = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (thread->ended <= thread->began ||
            cpu[i] <= (thread->ended - thread->began) / BUSY_PARTS ||
            (ranks && (thread->rank == NONE || cpu[i] < busiest / BUSY_PARTS)))
            continue;
        *VECTOR_ADD(&edges) = (struct edge){thread->rank, i, thread->began, 1};
        *VECTOR_ADD(&edges) = (struct edge){thread->rank, i, thread->ended, -1};
    }
    VECTOR_SORT(&edges, by_rank_then_time);
    uint64_t workers = MAX(ranks, 1);
    for (size_t first = 0, end; first < edges.count; first = end) {
        for (end = first; end < edges.count && edges.items[end].rank == edges.items[first].rank;)
            end++;
        workers += count_in_rank(profile, cpu, edges.items + first, edges.items + end) - 1;
    }
    VECTOR_FREE(&edges);
    return workers;
}

// By how much the job is larger than what --only-ranks recorded of it.
static double find_enlargement(const struct profile *profile)
{
    size_t size = 0, ranks = ranks_count(profile);
    VECTOR_EACH(world, &profile->mpi.worlds)
        size = MAX(size, world->size);
    return profile->mpi.has_chosen_ranks && !profile->filter.kinds && ranks && size > ranks
               ? (double)size / (double)ranks
               : 1;
}

uint64_t occupation_count_workers(const struct profile *profile)
{
    return (uint64_t)llround((double)count_recorded_workers(profile) * find_enlargement(profile));
}

// The mean time that a rank lives before MPI_Init and after MPI_Finalize.
static double find_time_outside(const struct profile *profile)
{
    double sum = 0, count = 0;
    VECTOR_EACH(thread, &profile->threads) {
        if (thread->number || profile->processes.items[thread->process].world == NONE)
            continue;
        sum += (double)thread->ended - (double)thread->began;
        count++;
    }
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        const struct construct_site *site = &profile->sync.sites.items[encounter->construct];
        if (site->construct == CONSTRUCT_MPI &&
            (!*site->call || site->kind == CALL_SETUP || site->kind == CALL_FINALIZE))
            sum -= (double)encounter->sums[MPI_TALLY_TIME];
    }
    return sum / count;
}

double occupation_time(const struct profile *profile)
{
    SCOPED(utilisation) use = utilisation_find(profile);
    if (!(use.ranks.run > 0))
        return (double)profile->facts.wall;
    double outside = profile->filter.kinds ? 0 : find_time_outside(profile);
    return use.ranks.run + (outside > MORE_THAN_LOADING ? outside : 0);
}

enum activity {
    WORKING,
    WAITING, // in MPI or in OpenMP's runtime
    OUTSIDE  // of the run's time
};

// By call.
static enum activity *find_activities(const struct profile *profile, const struct calltree *tree)
{
    enum activity *activities = NEW_ARRAY(enum activity, tree->calls.count);
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const struct site *site = &profile->sites.items[node->site];
        enum activity *own = &activities[tree->call_of[i]];
        if (activities[tree->call_of[node->parent]] == OUTSIDE) {
            *own = OUTSIDE;
        } else if (constructs_has_site(profile, site)) {
            enum call_kind kind = profile->sync.sites.items[constructs_index_of(site)].kind;
            *own = kind == CALL_SETUP || kind == CALL_FINALIZE ? OUTSIDE : WAITING;
        }
    }
    return activities;
}

// What all workers would have spent on it, had each done as much as the busiest, less what they
// did.
static double find_imbalance(const struct spread *spread, double workers, double members,
                             double period)
{
    // Among many, the busiest is ahead by chance alone.
    double luck = fmax(sqrt(2 * log(workers)) - sqrt(2 * M_LN2), 0) *
                  sqrt((double)spread->sum / members * period);
    return fmax(((double)spread->most - luck) * workers - (double)spread->sum, 0);
}

// By call, whether a sleep in it keeps the job waiting, as when one rank writes the output. That is
// so in the one thread of a rank that calls MPI. NULL if sleeps are not known, or ranks have teams.
static bool *find_sleepers(const struct occupation *occupation, const struct profile *profile,
                           const struct calltree *tree, const enum activity *activities,
                           uint32_t *blocked)
{
    struct error *error = profile_find_metric(profile, "blocked", blocked);
    bool is_known =
        !error && profile->mpi.worlds.count && occupation->workers == ranks_count(profile);
    error_destroy(error);
    if (!is_known)
        return NULL;
    const struct call *calls = tree->calls.items;
    bool *counts = NEW_ARRAY(bool, tree->calls.count);
    for (size_t i = tree->calls.count; --i;)
        counts[calls[i].parent] |= counts[i] |= activities[i] != WORKING;
    for (size_t i = 1; i < tree->calls.count; i++)
        counts[i] = calls[i].parent ? counts[calls[i].parent] : counts[i];
    return counts;
}

// Sets the cost of each call by itself.
static void charge(struct occupation *occupation, const struct profile *profile,
                   const struct calltree *tree, const uint32_t *owners, double *costs)
{
    size_t count = tree->calls.count, width = profile->metrics.count;
    SCOPED(members) threads = members_find(profile, false);
    SCOPED_FREE struct spread *spreads = spread_over(profile, &threads, tree, owners, count);
    SCOPED_FREE enum activity *activities = find_activities(profile, tree);
    SCOPED_FREE double *imbalances = NEW_ARRAY(double, count);
    double workers = (double)occupation->workers, sums[OUTSIDE + 1] = {0}, imbalance = 0;
    double period =
        (double)profile_total(profile, METRIC_CPU) / fmax((double)profile->facts.samples, 1);
    uint32_t metrics[2] = {METRIC_CPU};
    SCOPED_FREE bool *sleepers = find_sleepers(occupation, profile, tree, activities, &metrics[1]);
    for (size_t i = 1; i < count; i++) {
        for (size_t j = 0; j < (sleepers && sleepers[i] ? 2U : 1U); j++) {
            const struct spread *spread = &spreads[spread_index(width, i, metrics[j], false)];
            costs[i] += (double)spread->sum;
            if (activities[i] == WORKING && spread->count)
                imbalances[i] += find_imbalance(spread, workers, (double)spread->count, period);
        }
        sums[activities[i]] += costs[i];
        imbalance += imbalances[i];
    }
    occupation->cost = workers * occupation->time;
    // Work before MPI_Init or on helping threads can make this negative.
    double rest = occupation->cost - sums[WORKING];
    double lost = fmax(rest, 0), blamed = fmin(imbalance, lost);
    double waited = fmin(sums[WAITING], lost - blamed);
    occupation->unexplained = rest - blamed - waited;
    for (size_t i = 1; i < count; i++)
        costs[i] = activities[i] == OUTSIDE || !costs[i] ? 0
                   : activities[i] == WAITING
                       ? costs[i] * waited / sums[WAITING]
                       : costs[i] + (blamed ? imbalances[i] * blamed / imbalance : 0);
}

struct occupation occupation_find(const struct profile *profile)
{
    size_t functions = profile->functions.count;
    struct occupation occupation = {count_recorded_workers(profile), occupation_time(profile),
                                    .self = NEW_ARRAY(double, functions),
                                    .total = NEW_ARRAY(double, functions)};
    SCOPED(calltree) tree = calltree_by_function(profile);
    SCOPED_FREE uint32_t *owners = causes_own_calls(profile, &tree);
    SCOPED_FREE double *costs = NEW_ARRAY(double, tree.calls.count);
    charge(&occupation, profile, &tree, owners, costs);
    double enlargement = find_enlargement(profile);
    occupation.workers = occupation_count_workers(profile);
    occupation.cost *= enlargement;
    occupation.unexplained *= enlargement;
    for (size_t i = 1; i < tree.calls.count; i++)
        costs[i] *= enlargement;
    SCOPED_FREE bool *is_outermost = calltree_find_outermost(&tree, NULL, functions);
    for (size_t i = 1; i < tree.calls.count; i++)
        occupation.self[tree.calls.items[i].key] += costs[i];
    for (size_t i = tree.calls.count; --i;) {
        costs[tree.calls.items[i].parent] += costs[i];
        occupation.total[tree.calls.items[i].key] += is_outermost[i] ? costs[i] : 0;
    }
    return occupation;
}

void occupation_drop(struct occupation *occupation)
{
    free(occupation->self);
    free(occupation->total);
}
