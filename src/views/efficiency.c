#include "profile/utilisation.h"
#include "views/rank_facts.h"

static void add(struct table *table, const char *name, enum value_type type, double part,
                double whole, const char *meaning)
{
    table_add(table, value_text(name));
    table_add(table, whole > 0 ? (struct value){type, .share = part / whole} : value_text(NULL));
    if (table->columns.count > 2)
        table_add(table, value_text(meaning));
}

static void add_omp(struct table *table, const struct team_times *all)
{
    double serial = all->wall - all->in_teams, balanced = all->capacity - all->at_barriers;
    add(table, "omp_parallel", VALUE_SHARE, all->work + serial, all->threads,
        "of the threads' time is work");
    add(table, "omp_serial", VALUE_SHARE, serial, all->wall, "of the wall time is outside teams");
    add(table, "omp_load_balance", VALUE_SHARE, balanced, all->capacity,
        "of the teams' time is not spent at barriers");
    add(table, "omp_synchronisation", VALUE_SHARE, all->work, balanced,
        "of that is not lost to locks, task waits and starts");
    add(table, "omp_threads", VALUE_FIGURE, all->threads, all->wall, "in a team, on average");
}

static void add_mpi(struct table *table, const struct rank_times *all)
{
    add(table, "parallel", VALUE_SHARE, all->mean_useful, all->run,
        "of the ranks' time is outside MPI");
    add(table, "load_balance", VALUE_SHARE, all->mean_useful, all->most_useful,
        "of the busiest rank's work is the mean");
    add(table, "communication", VALUE_SHARE, all->most_useful, all->run,
        "of the busiest rank's time is outside MPI");
    add(table, "serialisation", VALUE_SHARE, all->most_useful, all->ideal,
        "of it would be, if transfers took no time");
    add(table, "transfer", VALUE_SHARE, all->ideal, all->ideal ? all->run : 0,
        "of the run's time would then remain");
}

static void add_rank(const void *facts, uint32_t rank, struct table *table)
{
    const struct utilisation *all = facts;
    const struct rank_use *own = utilisation_of_rank(all, rank);
    if (all->ranks.run > 0) {
        add(table, "parallel", VALUE_SHARE, own->times.mean_useful, own->times.run, NULL);
        add(table, "load_balance", VALUE_SHARE, own->times.mean_useful, own->times.most_useful,
            NULL);
    }
    if (all->teams.wall > 0 || !(all->ranks.run > 0))
        add_omp(table, &own->teams);
}

static void explain(const struct view_context *context, const struct utilisation *all)
{
    const struct profile *profile = context->profile;
    view_warn_of_filtered_constructs(context);
    view_warn_of_unrecorded_ranks(context);
    if (!all->teams.wall && !profile->mpi.clocks.count)
        view_explain_missing_constructs(context);
    if (!all->ranks.run && profile->mpi.clocks.count)
        view_explain_missing_calls(context);
    if (all->ranks.run > 0 && !all->ranks.ideal)
        context->table->legend = profile->mpi.traces.count && profile->filter.kinds
                                     ? "Serialisation and transfer are known only without a filter."
                                     : "Serialisation and transfer need a recording with --trace.";
}

static struct error *build(const struct view_context *context)
{
    const struct filter *filter = &context->profile->filter;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (filter_has(filter, kind) && kind != FILTER_PROCESS && kind != FILTER_RANK &&
            kind != FILTER_TIME && kind != FILTER_MARK)
            return error_usage(
                "'efficiency' is about whole teams and ranks, which %s would cut up; narrow "
                "it with --time, --mark, --process or --rank",
                filter_names[kind]);
    struct table *table = context->table;
    table_add_column(table, "name", COLUMN_RIGID);
    table_add_column(table, "value", COLUMN_RIGID);
    bool is_plain = context->query->for_people && !context->series;
    if (is_plain && !context->query->with_stats)
        table_add_column(table, "meaning", COLUMN_CODE);
    SCOPED(utilisation) all = utilisation_find(context->profile);
    bool has_ranks = context->profile->mpi.clocks.count != 0;
    if (has_ranks)
        add_mpi(table, &all.ranks);
    if (all.teams.wall > 0 || !has_ranks || !context->query->for_people)
        add_omp(table, &all.teams);
    explain(context, &all);
    return rank_facts_split(context, &all, add_rank);
}

const struct view view_efficiency = {"efficiency",
                                     "how well ranks and OpenMP's threads are used, and what "
                                     "limits that",
                                     NAMING_FUNCTIONS | NAMING_REPLAY, build,
                                     .splits_itself = true};
