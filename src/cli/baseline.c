#include "cli/baseline.h"

#include <math.h>

#include "output/render.h"
#include "profile/like_runs.h"

static struct error *read_percent(const char *text, double *share)
{
    char *end;
    *share = strtod(text, &end) / 100;
    if (strspn(text, "0123456789.") != (size_t)(end - text) || end == text || !isfinite(*share) ||
        (*end && strcmp(end, "%") != 0))
        return error_usage("--fail-above cannot be '%s'; give a percentage of 0 or more, such as "
                           "10 or 2.5",
                           text);
    return NULL;
}

struct error *baseline_read(const struct invocation *call, const struct view *view,
                            struct query *query, struct threshold *threshold)
{
    *threshold = (struct threshold){call->values[QUERY_FAIL_ABOVE],
                                    .metric = query->metric ? query->metric : "cpu"};
    if (threshold->text)
        TRY(read_percent(threshold->text, &threshold->share));
    if (!call->values[QUERY_BASELINE])
        return threshold->text ? error_usage("--fail-above needs a run to compare with; add "
                                             "--baseline EXPERIMENT")
                               : NULL;
    if (view == &view_marks)
        return error_usage("--baseline means nothing in 'marks', which has no metrics; compare the "
                           "time after a mark with --mark NAME in another view");
    if (view->splits_itself && (query->by || query->with_stats))
        return error_usage(
            "--baseline cannot go with --by or --stats in '%s'; choose a rank with --rank",
            view->name);
    if (view == &view_trace || view == &view_locks || view == &view_messages ||
        view == &view_waits || view == &view_groups || view == &view_scaling ||
        view == &view_clocks || view == &view_findings)
        return error_usage("--baseline means nothing in '%s', which has no metrics; compare the "
                           "runs with 'functions', 'mpi' or 'omp'",
                           view->name);
    if (strcmp(threshold->metric, COMPARISON_WALL) == 0)
        query->metric = NULL;
    return NULL;
}

// Without a name it is the newest.
static struct error *add_run(struct comparison *comparison, const struct invocation *call,
                             const char *name, unsigned naming)
{
    struct profile *profile = *VECTOR_ADD(&comparison->runs) = profile_create();
    TRY(experiments_read_sources(call, QUERY_SOURCE_MAP, QUERY_SOURCE_DIR, &profile->sources));
    TRY(filters_read(call, QUERY_FILTERS, profile));
    return experiments_load(profile, (char *const *)&name, name != NULL, naming);
}

static struct error *load_runs(struct comparison *comparison, const struct invocation *call,
                               char *const *experiments, size_t count, unsigned naming)
{
    if (naming & ~(unsigned)NAMING_KERNEL) // namesakes are told apart by their lines
        naming |= NAMING_LINES;
    for (size_t i = 0; i < count || !i; i++)
        TRY(add_run(comparison, call, count ? experiments[i] : NULL, naming));
    size_t current = comparison->runs.count;
    VECTOR_EACH(given, &call->given)
        if (given->place == QUERY_BASELINE)
            TRY(add_run(comparison, call, given->value, naming));
    comparison_prepare(comparison, current);
    return NULL;
}

struct error *baseline_load_each(struct comparison *comparison, const struct invocation *call,
                                 char *const *experiments, size_t count, unsigned naming)
{
    return load_runs(comparison, call, experiments, count, naming);
}

struct error *baseline_reload(struct comparison *comparison, const struct invocation *call,
                              unsigned naming)
{
    SCOPED(comparison) old = *comparison;
    *comparison = (struct comparison){0};
    SCOPED_FREE const char **names = NEW_ARRAY(const char *, old.sides.current);
    for (size_t i = 0; i < old.sides.current; i++)
        names[i] = old.runs.items[i]->experiments.items[0];
    return load_runs(comparison, call, (char *const *)names, old.sides.current, naming);
}

struct error *baseline_load(struct comparison *comparison, const struct invocation *call,
                            char *const *experiments, size_t count, unsigned naming)
{
    TRY(load_runs(comparison, call, experiments, count, naming));
    if (like_runs_agree_on_kernel(comparison->runs.items, comparison->runs.count))
        return NULL;
    TRY(baseline_reload(comparison, call, (naming | NAMING_FUNCTIONS) & ~(unsigned)NAMING_KERNEL));
    like_runs_warn_of_kernel(comparison->runs.items[0]);
    return NULL;
}

static void add_number(struct text *out, enum value_type type, double number)
{
    struct value value = measures_value_like(type, number);
    render_for_people(out, &value);
}

void baseline_describe(struct text *out, const struct verdict *verdict, enum value_type type)
{
    double change = verdict->now - verdict->base;
    if (change == 0) {
        text_add(out, "stayed at ");
    } else {
        text_add(out, change > 0 ? "rose" : "fell");
        if (verdict->base != 0)
            text_format(out, " by %.1f%%,", 100 * fabs(change / verdict->base));
        text_add(out, " from ");
        add_number(out, type, verdict->base);
        text_add(out, " to ");
    }
    add_number(out, type, verdict->now);
}

struct error *baseline_explain(const struct comparison *comparison, const char *metric,
                               struct table *table)
{
    struct verdict verdict;
    enum value_type type;
    TRY(comparison_total(comparison, metric, &verdict, &type));
    size_t current = comparison->sides.current, base = comparison->sides.count - current;
    SCOPED(text) title = {0};
    text_format(&title, "%s ", metric);
    if (isnan(verdict.now - verdict.base))
        text_add(&title, "is not known on both sides");
    else
        baseline_describe(&title, &verdict, type);
    if (fabs(verdict.now - verdict.base) > 0)
        text_add(&title, isnan(verdict.margin) ? ": not tested, for want of sample counts"
                         : verdict_is_significant(&verdict) ? ": significant"
                                                            : ": not significant");
    if (current + base > 2)
        text_format(&title, " (means of %zu run%s and of %zu)", base, string_plural(base), current);
    table->title = arena_string(&table->arena, title.chars);
    table->legend =
        arena_format(&table->arena, "%s%sA * after a change: more than sampling noise%s.",
                     table->legend ? table->legend : "", table->legend ? " " : "",
                     current > 1 && base > 1 ? " and the spread between runs"
                                             : ", but perhaps the machine's drift");
    return NULL;
}
