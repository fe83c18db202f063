// --fail-above: a gate for continuous integration.
#include <math.h>

#include "cli/baseline.h"
#include "cli/console.h"

enum {
    EXIT_ROSE = 3,
    ENOUGH_SAMPLES = 100,
    MAX_NAMED = 5,
};

// A rise that is not significant and less than this is taken for noise, whatever the threshold.
static const double NOISE = 0.1;

static const struct value *cell_named(const struct table *table, size_t row, const char *metric,
                                      const char *suffix)
{
    SCOPED_FREE char *name = string_format("%s%s", metric, suffix);
    return table_cell(table, row, table_column(table, name));
}

static struct error *build_sorted(struct comparison *comparison, const struct view *view,
                                  const struct query *query, const char *suffix,
                                  struct table *table)
{
    TRY(comparison_build(comparison, view, query, table));
    SCOPED_FREE char *name = string_format("%s%s", query->metric, suffix);
    table_sort(table, table_column(table, name));
    return NULL;
}

// The function that got slower is often a small one, which its caller calls more often.
static struct error *add_caller(struct text *line, struct comparison *comparison,
                                const char *metric, const char *function)
{
    SCOPED(table) table = {0};
    TRY(build_sorted(comparison, &view_callers,
                     &(struct query){.metric = metric, .function = function}, ".total.delta",
                     &table));
    for (size_t row = 0; row < table_rows(&table); row++) {
        const char *caller = cell_named(&table, row, "function", "")->text;
        if (strcmp(cell_named(&table, row, "relation", "")->text, "caller") == 0 &&
            strcmp(caller, function) != 0 &&
            value_as_number(cell_named(&table, row, metric, ".total.delta")) > 0) {
            text_format(line, ", most under %s", caller);
            break;
        }
    }
    return NULL;
}

// Those that rose significantly, and at least `least` of those that rose at all.
static struct error *name_functions(struct comparison *comparison, const char *metric, size_t least,
                                    size_t *named)
{
    SCOPED(table) table = {0};
    TRY(build_sorted(comparison, &view_functions, &(struct query){.metric = metric}, ".self.delta",
                     &table));
    bool any_significant = false;
    for (size_t row = 0; row < table_rows(&table); row++) {
        const struct value *change = cell_named(&table, row, metric, ".self.delta");
        any_significant |= change->item && value_as_number(change) > 0;
    }
    for (size_t row = 0, count = 0; row < table_rows(&table) && count < MAX_NAMED; row++) {
        const struct value *change = cell_named(&table, row, metric, ".self.delta");
        if (!(value_as_number(change) > 0) || !(any_significant ? change->item : count < least))
            continue;
        const struct value *now = cell_named(&table, row, metric, ".self"),
                           *qualifier = cell_named(&table, row, "qualifier", "");
        const char *function = cell_named(&table, row, "function", "")->text;
        SCOPED(text) line = {0};
        text_format(&line, "  %s%s%s: %s ", function, qualifier->text ? "@" : "",
                    qualifier->text ? qualifier->text : "", metric);
        baseline_describe(
            &line,
            &(struct verdict){value_as_number(now),
                              value_as_number(cell_named(&table, row, metric, ".self.base"))},
            now->type);
        TRY(add_caller(&line, comparison, metric, function));
        if (!(*named)++)
            console_say("these functions rose most:");
        console_say("%s", line.chars);
        count++;
    }
    return NULL;
}

static struct error *name_causes(struct comparison *comparison, const char *metric)
{
    size_t named = 0;
    if (strcmp(metric, COMPARISON_WALL) != 0)
        return name_functions(comparison, metric, MAX_NAMED, &named);
    const struct profile *profile = comparison->runs.items[0];
    bool knows_waits = false;
    for (size_t i = 0; i < profile->metrics.count; i++) {
        if (!profile->metrics.items[i].is_time || i == METRIC_KERNEL)
            continue;
        TRY(name_functions(comparison, profile->metrics.items[i].name, 0, &named));
        knows_waits |= i != METRIC_CPU;
    }
    if (!named)
        console_say("no function's time rose significantly%s",
                    knows_waits ? "" : "; record both with --blocked to see where it waits");
    return NULL;
}

static const char *remedy_for(const struct verdict *verdict, const char *metric)
{
    if (verdict->by_spread)
        return "give each side more runs, or use a quieter machine";
    return strcmp(metric, COMPARISON_WALL) == 0
               ? "give the program more work, or each side more runs"
               : "record more work, more samples or more runs";
}

// A run that did less than the baseline, or of which less was recorded, proves nothing by being
// fast.
static const char *find_shortfall(const struct comparison *comparison,
                                  const struct verdict *verdict)
{
    const struct profile *base = comparison->runs.items[comparison->runs.count - 1];
    for (size_t i = 0; i < comparison->sides.current; i++) {
        const struct run_facts *facts = &comparison->runs.items[i]->facts;
        if (facts->finished != base->facts.finished ||
            facts->wait_status != base->facts.wait_status)
            return "a new run did not end as the baseline did; see 'sonde report summary' of each";
        if (facts->paused && !base->facts.paused)
            return "only part of a new run was recorded; record both sides with the same options";
        if (facts->ran_out)
            return "the data of a new run ends early; record it again where there is room";
    }
    return base->filter.kinds && verdict->now == 0 && verdict->base > 0
               ? "the filter leaves nothing of the new run; give one that matches both sides"
               : NULL;
}

struct error *threshold_check(struct comparison *comparison, const struct invocation *call,
                              const struct threshold *threshold, int *status)
{
    struct verdict verdict;
    enum value_type type;
    const char *metric = threshold->metric;
    TRY(comparison_total(comparison, metric, &verdict, &type));
    double rise = verdict.now - verdict.base, allowed = threshold->share * fabs(verdict.base);
    if (isnan(rise))
        return error_failure("too little data for --fail-above: %s is not known %s; record both "
                             "sides with the same options",
                             metric, isnan(verdict.base) ? "in the baseline" : "in the new run");
    if (isnan(verdict.margin))
        return error_failure(
            "too little data for --fail-above: an import does not say how many samples %s rests "
            "on; import with --unit samples, or give each side several runs",
            metric);
    SCOPED(text) change = {0};
    baseline_describe(&change, &verdict, type);
    if (rise > allowed && verdict_is_significant(&verdict)) {
        console_say("%s %s, which is significant and above --fail-above %s", metric, change.chars,
                    threshold->text);
        if (comparison->runs.count == 2)
            console_say("with one run a side, a machine that got slower looks the same; repeat "
                        "--baseline and name several runs to allow for that");
        *status = EXIT_ROSE;
        // The answer must not depend on the view, and lies in the program's own code.
        TRY(baseline_reload(comparison, call,
                            NAMING_FUNCTIONS |
                                (call->values[QUERY_NO_INLINE] ? 0 : NAMING_INLINED)));
        return name_causes(comparison, metric);
    }
    const char *shortfall = find_shortfall(comparison, &verdict);
    if (shortfall)
        return error_failure("too little data for --fail-above: %s", shortfall);
    bool is_surely_below = rise + verdict.margin < allowed;
    if (!is_surely_below && verdict.samples < ENOUGH_SAMPLES)
        return error_failure("too little data for --fail-above: %s %s, which rests on %.0f "
                             "samples, and %d are needed; %s",
                             metric, change.chars, floor(verdict.samples), ENOUGH_SAMPLES,
                             remedy_for(&(struct verdict){0}, metric));
    if (rise > allowed && rise > NOISE * fabs(verdict.base))
        return error_failure("too little data for --fail-above: %s %s, which %s can explain; %s",
                             metric, change.chars,
                             verdict.by_spread ? "the spread between the runs" : "sampling noise",
                             remedy_for(&verdict, metric));
    console_say(rise > allowed ? "%s %s, which is not significant, so --fail-above %s passes"
                               : "%s %s, so --fail-above %s passes",
                metric, change.chars, threshold->text);
    return NULL;
}
