#include <sys/param.h>

#include "views/view.h"

// Nanoseconds. All but the first two are summed over threads.
struct times {
    double wall, in_teams;
    double capacity; // of the teams: each one's threads for as long as it ran
    double work, at_barriers;
    double threads; // the teams' mean size for all of the wall time
};

static void add_encounter(struct times *times, enum construct construct, const uint64_t *sums)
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

static struct times sum_processes(const struct profile *profile)
{
    const struct sync_data *sync = &profile->sync;
    SCOPED_FREE struct times *each = NEW_ARRAY(struct times, profile->processes.count);
    SCOPED_FREE bool *has_regions = NEW_ARRAY(bool, profile->processes.count);
    VECTOR_EACH(encounter, &sync->encounters) {
        uint32_t process = profile->threads.items[encounter->thread].process;
        enum construct construct = sync->sites.items[encounter->construct].construct;
        add_encounter(&each[process], construct, encounter->sums);
        has_regions[process] |= construct == CONSTRUCT_PARALLEL || construct == CONSTRUCT_IDLE;
    }
    struct times all = {0};
    for (const struct times *own = each; own < each + profile->processes.count; own++) {
        if (!has_regions[own - each])
            continue;
        // A team that is still running has no capacity yet, and several may run at once.
        double capacity = MAX(own->capacity, own->in_teams ? own->work + own->at_barriers : 0);
        double in_teams = MIN(own->in_teams, own->wall);
        all.wall += own->wall;
        all.in_teams += in_teams;
        all.capacity += capacity;
        all.work += capacity ? own->work : 0;
        all.at_barriers += capacity ? own->at_barriers : 0;
        all.threads += own->wall * (in_teams ? capacity / in_teams : 1);
    }
    return all;
}

static void add(struct table *table, const char *name, enum value_type type, double part,
                double whole, const char *meaning)
{
    table_add(table, value_text(name));
    table_add(table, whole > 0 ? (struct value){type, .share = part / whole} : value_text(NULL));
    if (table->columns.count > 2)
        table_add(table, value_text(meaning));
}

static struct error *build(const struct view_context *context)
{
    const struct filter *filter = &context->profile->filter;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (filter_has(filter, kind) && kind != FILTER_PROCESS && kind != FILTER_TIME &&
            kind != FILTER_MARK)
            return error_usage("'efficiency' is about whole teams, which %s would cut up; narrow "
                               "it with --time, --mark or --process",
                               filter_names[kind]);
    struct table *table = context->table;
    table_add_column(table, "name", COLUMN_RIGID);
    table_add_column(table, "value", COLUMN_RIGID);
    if (context->query->for_people && !context->series)
        table_add_column(table, "meaning", COLUMN_CODE);
    struct times all = sum_processes(context->profile);
    double serial = all.wall - all.in_teams, balanced = all.capacity - all.at_barriers;
    add(table, "omp_parallel", VALUE_SHARE, all.work + serial, all.threads,
        "of the threads' time is work");
    add(table, "omp_serial", VALUE_SHARE, serial, all.wall, "of the wall time is outside teams");
    add(table, "omp_load_balance", VALUE_SHARE, balanced, all.capacity,
        "of the teams' time is not spent at barriers");
    add(table, "omp_synchronisation", VALUE_SHARE, all.work, balanced,
        "of that is not lost to locks, task waits and starts");
    add(table, "omp_threads", VALUE_FIGURE, all.threads, all.wall, "in a team, on average");
    view_warn_of_filtered_constructs(context);
    if (!all.wall)
        view_explain_missing_constructs(context);
    return NULL;
}

const struct view view_efficiency = {"efficiency",
                                     "how well OpenMP's threads are used, and what limits that",
                                     NAMING_FUNCTIONS, build};
