#include "views/comparison.h"

#include <math.h>

#include "base/sys.h"
#include "profile/like_runs.h"
#include "views/changes.h"
#include "views/identity.h"
#include "views/split.h"

void comparison_prepare(struct comparison *comparison, size_t current)
{
    struct profile **runs = comparison->runs.items;
    comparison->sides = (struct sides){comparison->runs.count, current};
    like_runs_share_metrics(runs, comparison->runs.count);
    comparison->counterparts = counterparts_find(runs, comparison->runs.count);
    like_runs_qualify(runs, &comparison->counterparts);
    like_runs_warn(runs, current, &comparison->counterparts);
}

struct all_series {
    size_t count;
    struct series *each;
};

static void all_series_drop(struct all_series *all)
{
    for (size_t i = 0; i < all->count; i++)
        series_drop(&all->each[i]);
    free(all->each);
}

// Gives every run the counterparts of the subject that one has chosen.
static void share_subject(const struct counterparts *all, struct series *series, size_t chooser)
{
    SCOPED_FREE bool *is_chosen = NEW_ARRAY(bool, all->functions.entries.count);
    for (size_t i = 0; i < all->runs[chooser].profile->functions.count; i++)
        is_chosen[all->runs[chooser].functions[i]] = series[chooser].subject[i];
    for (size_t run = 0; run < all->count; run++) {
        size_t count = all->runs[run].profile->functions.count;
        free(series[run].subject);
        series[run].subject = NEW_ARRAY(bool, count);
        for (size_t i = 0; i < count; i++)
            series[run].subject[i] = is_chosen[all->runs[run].functions[i]];
    }
}

// Builds the table of the first run that has the subject, if the view needs one.
static struct error *build_first(struct comparison *comparison, const struct view *view,
                                 const struct query *query, struct series *series,
                                 struct lineup *lineup, size_t *built)
{
    struct error *first = NULL;
    for (size_t run = 0; run < lineup->count; run++) {
        struct error *error = view_build(view, comparison->runs.items[run], query, &series[run],
                                         &lineup->tables[run]);
        if (!error) {
            if (series[run].subject)
                share_subject(&comparison->counterparts, series, run);
            *built = run;
            error_destroy(first);
            return NULL;
        }
        table_drop(&lineup->tables[run]);
        lineup->tables[run] = (struct table){0};
        if (error->kind == ERROR_USAGE) {
            error_destroy(first);
            return error;
        }
        error_destroy(first ? error : NULL);
        first = first ? first : error;
    }
    return first;
}

static struct error *line_up(struct comparison *comparison, const struct view *view,
                             const struct query *query, struct lineup *lineup)
{
    SCOPED(all_series) series = {lineup->count, NEW_ARRAY(struct series, lineup->count)};
    for (size_t run = comparison->sides.current; run < lineup->count; run++)
        series.each[run].is_baseline = true;
    size_t built = 0;
    TRY(build_first(comparison, view, query, series.each, lineup, &built));
    for (uint32_t run = 0; run < lineup->count; run++) {
        const struct profile *profile = comparison->runs.items[run];
        struct table *table = &lineup->tables[run];
        if (run != built)
            TRY(view_build(view, profile, query, &series.each[run], table));
        bool splits = query->by || query->with_stats;
        SCOPED_FREE uint64_t *own_keys = splits ? identity_in_profile(table) : NULL;
        SCOPED_FREE uint64_t *keys = identity_among_runs(table, &comparison->counterparts, run);
        if (splits)
            TRY(split_table(view, profile, query, &series.each[run], table, own_keys, &keys));
        arena_adopt(&table->arena, &series.each[run].open.arena);
        lineup_add(lineup, run, keys);
    }
    return NULL;
}

struct error *comparison_build(struct comparison *comparison, const struct view *view,
                               const struct query *query, struct table *table)
{
    SCOPED(lineup) lineup = lineup_create(comparison->runs.count);
    TRY(line_up(comparison, view, query, &lineup));
    SCOPED(measures) measures = {0};
    TRY(measures_find(&measures, comparison->runs.items[0], query->metric, &lineup.tables[0]));
    *table = table_create_like(&lineup.tables[0]);
    if (measures.columns)
        changes_add_rows(comparison, &lineup, &measures, query, table);
    else
        changes_add_facts(comparison, &lineup, table);
    for (size_t run = 0; run < lineup.count; run++) {
        VECTOR_EACH(warning, &lineup.tables[run].warnings)
            table_warn(table, run < comparison->sides.current
                                  ? *warning
                                  : arena_format(&table->arena, "in the baseline, %s", *warning));
        arena_adopt(&table->arena, &lineup.tables[run].arena);
    }
    return NULL;
}

struct error *comparison_total(const struct comparison *comparison, const char *metric,
                               struct verdict *verdict, enum value_type *type)
{
    struct profile *const *runs = comparison->runs.items;
    bool is_wall = metric && strcmp(metric, COMPARISON_WALL) == 0;
    SCOPED(measures) measures = {0};
    TRY(measures_find(&measures, runs[0], is_wall ? NULL : metric, NULL));
    SCOPED_FREE double *numbers = NEW_ARRAY(double, comparison->runs.count *measures.count);
    *type = measures_type(&measures, measures.main);
    if (is_wall) {
        for (size_t run = 0; run < comparison->runs.count; run++)
            numbers[run] = facts_lack_wall(&runs[run]->facts)
                               ? NAN
                               : (double)runs[run]->facts.wall / NS_PER_SECOND;
        *verdict = significance_of_clock(comparison->sides, numbers);
        return NULL;
    }
    for (size_t run = 0; run < comparison->runs.count; run++) {
        double *own = &numbers[run * measures.count];
        for (uint32_t i = 0; i < measures.plain; i += 2) {
            struct value total = view_metric_value(&runs[run]->metrics.items[i / 2],
                                                   profile_total(runs[run], i / 2));
            own[i] = own[i + 1] = value_as_number(&total);
        }
        measures_derive(&measures, own);
    }
    SCOPED(significance) significance = significance_create(comparison->sides, &measures, runs);
    SCOPED_FREE struct verdict *verdicts = NEW_ARRAY(struct verdict, measures.count);
    significance_judge(&significance, numbers, verdicts);
    *verdict = verdicts[measures.main];
    return NULL;
}

void comparison_drop(struct comparison *comparison)
{
    counterparts_drop(&comparison->counterparts);
    VECTOR_EACH(run, &comparison->runs)
        profile_destroy(*run);
    VECTOR_FREE(&comparison->runs);
}
