#include "profile/utilisation.h"

#include <sys/param.h>

struct process_times {
    struct team_times teams;
    bool has_regions;
    double span, in_mpi; // the second of the thread that has the most
};

static void add_to_teams(struct team_times *times, enum construct construct, const uint64_t *sums)
{
    double wait = (double)sums[TALLY_WAIT], exec = (double)sums[TALLY_EXEC];
    if (construct == CONSTRUCT_RUNTIME) {
        times->wall += exec;
    } else if (construct == CONSTRUCT_TEAMS) {
        times->in_teams += exec;
        times->capacity += wait;
    } else if (construct == CONSTRUCT_WORK) {
        times->work += exec;
    } else if (construct == CONSTRUCT_PARALLEL || construct == CONSTRUCT_BARRIER) {
        times->at_barriers += wait;
    }
}

static struct process_times *sum_processes(const struct profile *profile)
{
    const struct sync_data *sync = &profile->sync;
    struct process_times *each = NEW_ARRAY(struct process_times, profile->processes.count);
    SCOPED_FREE double *in_mpi = NEW_ARRAY(double, profile->threads.count);
    VECTOR_EACH(encounter, &sync->encounters) {
        struct process_times *own = &each[profile->threads.items[encounter->thread].process];
        const struct construct_site *site = &sync->sites.items[encounter->construct];
        add_to_teams(&own->teams, site->construct, encounter->sums);
        own->has_regions |=
            site->construct == CONSTRUCT_PARALLEL || site->construct == CONSTRUCT_IDLE;
        if (site->construct != CONSTRUCT_MPI || site->kind == CALL_SETUP ||
            site->kind == CALL_FINALIZE)
            continue;
        *(*site->call ? &in_mpi[encounter->thread] : &own->span) +=
            (double)encounter->sums[MPI_TALLY_TIME];
        own->in_mpi = MAX(own->in_mpi, in_mpi[encounter->thread]);
    }
    return each;
}

static void add_teams(struct team_times *all, const struct team_times *own)
{
    // A team that is still running has no capacity yet, and several may run at once.
    double capacity = MAX(own->capacity, own->in_teams ? own->work + own->at_barriers : 0);
    double in_teams = MIN(own->in_teams, own->wall);
    all->wall += own->wall;
    all->in_teams += in_teams;
    all->capacity += capacity;
    all->work += capacity ? own->work : 0;
    all->at_barriers += capacity ? own->at_barriers : 0;
    all->threads += own->wall * (in_teams ? capacity / in_teams : 1);
}

static struct rank_use *use_of(struct utilisation *all, uint32_t rank)
{
    uint32_t index = map_intern(&all->index, 0, rank, (uint32_t)all->each.count);
    if (index == all->each.count)
        (void)VECTOR_ADD(&all->each);
    return &all->each.items[index];
}

static double useful_of(const struct process_times *own)
{
    return MAX(own->span - own->in_mpi, 0);
}

static void add_worlds(struct utilisation *all, const struct profile *profile,
                       const struct process_times *each)
{
    size_t count = profile->mpi.worlds.count;
    SCOPED_FREE struct rank_times *worlds = NEW_ARRAY(struct rank_times, count);
    SCOPED_FREE size_t *sizes = NEW_ARRAY(size_t, count);
    for (size_t i = 0; i < profile->processes.count; i++) {
        uint32_t world = profile->processes.items[i].world;
        if (world == NONE || !each[i].span)
            continue;
        sizes[world]++;
        worlds[world].run = MAX(worlds[world].run, each[i].span);
        worlds[world].mean_useful += useful_of(&each[i]);
        worlds[world].most_useful = MAX(worlds[world].most_useful, useful_of(&each[i]));
    }
    bool has_ideal = !profile->filter.kinds;
    for (size_t i = 0; i < count; i++) {
        double ideal = (double)profile->mpi.worlds.items[i].ideal;
        has_ideal &= ideal > 0;
        all->ranks.run += worlds[i].run;
        all->ranks.mean_useful += sizes[i] ? worlds[i].mean_useful / (double)sizes[i] : 0;
        all->ranks.most_useful += worlds[i].most_useful;
        all->ranks.ideal += MIN(MAX(ideal, worlds[i].most_useful), worlds[i].run);
    }
    all->ranks.ideal = has_ideal ? all->ranks.ideal : 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        if (process->world == NONE || !each[i].span)
            continue;
        struct rank_times *own = &use_of(all, process->rank)->times;
        own->run += worlds[process->world].run;
        own->mean_useful += useful_of(&each[i]);
        own->most_useful += worlds[process->world].most_useful;
    }
}

struct utilisation utilisation_find(const struct profile *profile)
{
    struct utilisation all = {0};
    SCOPED_FREE struct process_times *each = sum_processes(profile);
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (!each[i].has_regions)
            continue;
        add_teams(&all.teams, &each[i].teams);
        add_teams(&use_of(&all, profile->processes.items[i].rank)->teams, &each[i].teams);
    }
    add_worlds(&all, profile, each);
    return all;
}

const struct rank_use *utilisation_of_rank(const struct utilisation *all, uint32_t rank)
{
    static const struct rank_use nothing;
    uint32_t index = map_find(&all->index, 0, rank);
    return index == NONE ? &nothing : &all->each.items[index];
}

void utilisation_drop(struct utilisation *all)
{
    map_drop(&all->index);
    VECTOR_FREE(&all->each);
}
