// What the page needs before it can draw anything.
#include <sys/param.h>

#include "cli/view/routes.h"
#include "profile/ranks.h"
#include "serve/scales.h"

enum {
    COLOURED_MODULES = 16
};

static void describe_runs(const struct load *whole, struct table *table)
{
    static const char *const names[] = {"experiment", "command",   "wall",      "end",
                                        "processes",  "threads",   "ranks",     "has_mpi",
                                        "has_omp",    "has_locks", "has_trace", "is_imported"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        table_add_column(table, names[i], COLUMN_PLAIN);
    for (size_t run = 0; run < whole->runs.runs.count; run++) {
        const struct profile *profile = whole->runs.runs.items[run];
        SCOPED(text) experiments = {0};
        VECTOR_EACH(experiment, &profile->experiments)
            text_add_listed(&experiments, *experiment);
        uint64_t end = whole->lanes[run] ? whole->lanes[run]->end : 0;
        VECTOR_EACH(each, &profile->runs)
            end = MAX(end, each->wall);
        bool has_omp = false;
        VECTOR_EACH(site, &profile->sync.sites)
            has_omp |= construct_is_omp(site->construct);
        table_add(table, value_text(arena_string(&table->arena, experiments.chars)));
        table_add(table, value_text(profile->facts.command));
        table_add(table, value_number(VALUE_TIME, profile->facts.wall));
        table_add(table, value_number(VALUE_TIME, MAX(end, 1)));
        table_add(table, value_integer(profile->processes.count));
        table_add(table, value_integer(profile->threads.count));
        table_add(table, value_integer(ranks_count(profile)));
        table_add(table, value_number(VALUE_BOOLEAN, profile->mpi.worlds.count != 0));
        table_add(table, value_number(VALUE_BOOLEAN, has_omp));
        table_add(table,
                  value_number(VALUE_BOOLEAN, (profile->sync.interception & INTERCEPT_LOCKS) != 0));
        table_add(table,
                  value_number(VALUE_BOOLEAN, (profile->sync.interception & INTERCEPT_TRACE) &&
                                                  profile->runs.count == 1));
        table_add(table, value_number(VALUE_BOOLEAN, profile->facts.imported));
    }
    VECTOR_EACH(warning, &whole->runs.runs.items[0]->warnings)
        table_warn(table, *warning);
}

// A metric's value in a run is null if it was not measured there.
static void describe_metrics(const struct load *whole, struct table *table)
{
    table_add_column(table, "name", COLUMN_PLAIN);
    table_add_column(table, "is_time", COLUMN_PLAIN);
    table_add_column(table, "total", COLUMN_PLAIN);
    if (whole->runs.runs.count > 1)
        table_add_column(table, "total.base", COLUMN_PLAIN);
    for (uint32_t i = 0; i < whole->forest->metric_count; i++) {
        const struct metric *metric = &whole->runs.runs.items[0]->metrics.items[i];
        table_add(table, value_text(metric->name));
        table_add(table, value_number(VALUE_BOOLEAN, metric->is_time));
        VECTOR_EACH(run, &whole->runs.runs)
            table_add(table, view_metric_value(&(*run)->metrics.items[i], profile_total(*run, i)));
    }
}

// It is the same until the next load, and finding the modules would undo the forest's weighing.
static struct error *describe(struct load *whole)
{
    SCOPED(table) runs = table_create("runs");
    SCOPED(table) metrics = table_create("metrics");
    SCOPED(table) modules = {0};
    describe_runs(whole, &runs);
    describe_metrics(whole, &metrics);
    forest_weigh(whole->forest, &(struct filter){0});
    TRY(view_finish(&(struct query){0}, &runs));
    TRY(view_finish(&(struct query){0}, &metrics));
    TRY(scales_flatten(&(struct scales){whole->forest}, GROUP_MODULE, NULL,
                       &(struct query){.columns = "module", .limit = COLOURED_MODULES}, &modules));
    struct reply reply = {reply_open_text(&whole->description)};
    reply_add_table(&reply, "runs", &runs);
    reply_add_table(&reply, "metrics", &metrics);
    reply_add_table(&reply, "modules", &modules);
    reply_end(&reply);
    fclose(reply.stream);
    return NULL;
}

static struct error *answer(const struct question *question)
{
    struct workspace *workspace = question->workspace;
    if (question_has_flag(question, "refresh"))
        workspace_refresh(workspace);
    SCOPED(hold) hold = rack_hold(&workspace->racks[RACK_WHOLE]);
    if (!hold.load->description.length)
        TRY(describe(hold.load));
    reply_add_count(question->reply, "generation", workspace->generation);
    reply_add_value(question->reply, "is_running",
                    value_number(VALUE_BOOLEAN, workspace_is_running(hold.load)));
    reply_add_value(question->reply, "withholds_source",
                    value_number(VALUE_BOOLEAN, workspace->viewed.withholds_source));
    fputs(hold.load->description.chars, reply_begin_member(question->reply, "about"));
    return NULL;
}

const struct route route_info = {"info", " refresh ", answer};
