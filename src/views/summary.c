#include <math.h>
#include <sys/wait.h>
#include <time.h>

#include "base/sys.h"
#include "base/text.h"
#include "profile/ranks.h"
#include "profile/runs.h"
#include "profile/selection.h"
#include "views/derived.h"
#include "views/rank_facts.h"

static void add(struct table *table, const char *name, struct value value)
{
    table_add(table, value_text(name));
    table_add(table, value);
}

static const char *describe_samplers(struct table *table, uint64_t samplers)
{
    SCOPED(text) names = {0};
    for (int kind = SAMPLER_SIGTRAP; kind < SAMPLER_KINDS; kind++)
        if (samplers >> kind & 1)
            text_format(&names, "%s%s", names.length ? "+" : "", sampler_names[kind]);
    return names.length ? arena_string(&table->arena, names.chars) : NULL;
}

static const char *describe_time(struct table *table, uint64_t since_1970)
{
    char text[32];
    time_t seconds = (time_t)(since_1970 / NS_PER_SECOND);
    struct tm parts;
    if (!since_1970 || !gmtime_r(&seconds, &parts) ||
        !strftime(text, sizeof text, "%FT%TZ", &parts))
        return NULL;
    return arena_string(&table->arena, text);
}

static void add_run(struct table *table, const struct profile *profile)
{
    const struct run_facts *facts = &profile->facts;
    add(table, "command", value_text(facts->command));
    if (facts->comments)
        add(table, "comments", value_text(facts->comments));
    add(table, "host", value_text(facts->host));
    add(table, "started", value_text(describe_time(table, facts->started)));
    add(table, "finished", value_number(VALUE_BOOLEAN, facts->finished));
    add(table, "exit_status",
        facts->finished && !facts->attached && !facts->imported
            ? value_integer(WEXITSTATUS(facts->wait_status))
            : value_text(NULL));
    add(table, "signal", value_if_known(VALUE_INTEGER, WTERMSIG(facts->wait_status)));
    if (facts->imported)
        add(table, "imported", value_number(VALUE_BOOLEAN, true));
    add(table, "experiments", value_integer(profile->runs.count));
    add(table, "processes", value_integer(selection_count_processes(profile)));
    add(table, "threads", value_integer(selection_count_threads(profile)));
    add(table, "ranks", value_integer(ranks_count(profile)));
    if (profile->mpi.missing_ranks)
        add(table, "missing_ranks", value_integer(profile->mpi.missing_ranks));
    add(table, "unmeasured_programs", value_integer(facts->unmeasured));
}

static void add_filter(struct table *table, const struct profile *profile)
{
    if (!profile->filter.kinds)
        return;
    SCOPED(text) options = {0};
    filter_describe(&options, &profile->filter);
    add(table, "filter", value_text(arena_string(&table->arena, options.chars)));
    add(table, "unfiltered_cpu", value_number(VALUE_TIME, runs_cpu(profile)));
}

static void add_times(struct table *table, const struct profile *profile,
                      const struct derived *derived)
{
    const struct run_facts *facts = &profile->facts;
    bool is_whole = !profile->filter.kinds; // some figures cannot be divided
    add(table, "wall", value_number(facts_lack_wall(facts) ? VALUE_NULL : VALUE_TIME, facts->wall));
    VECTOR_EACH(metric, &profile->metrics)
        if (strcmp(metric->name, METRIC_SAMPLES) != 0) // which has its row below
            add(table, metric->name,
                view_metric_value(
                    metric, profile_total(profile, (uint32_t)(metric - profile->metrics.items))));
    VECTOR_EACH(formula, &derived->formulas.each)
        add(table, arena_string(&table->arena, formula->name), derived_total(formula, profile));
    add(table, "sonde_cpu", value_number(VALUE_TIME, profile_special_total(profile, SITE_SONDE)));
    add(table, "unsampled_cpu",
        value_number(VALUE_TIME, profile_special_total(profile, SITE_UNSAMPLED)));
    add(table, "estimated_cpu", value_number(is_whole ? VALUE_TIME : VALUE_NULL, facts->estimated));
    add(table, "paused_cpu", value_number(VALUE_TIME, facts->paused));
    add(table, "rusage_cpu",
        value_number(is_whole && facts->ended && !facts->attached && !facts->imported ? VALUE_TIME
                                                                                      : VALUE_NULL,
                     facts->kernels_account));
}

static void add_sampling(struct table *table, const struct profile *profile)
{
    static const char *const end_names[STACK_ENDS] = {
        [STACK_UNKNOWN_CODE] = "partial_unknown_code", [STACK_NO_RULE] = "partial_no_rule",
        [STACK_BAD_MEMORY] = "partial_bad_memory",     [STACK_NO_PROGRESS] = "partial_no_progress",
        [STACK_OTHER_STACK] = "partial_other_stack",   [STACK_TOO_DEEP] = "partial_too_deep",
        [STACK_BEYOND_COPY] = "partial_beyond_copy",   [STACK_COMPLETED_LATER] = "completed_later",
        [STACK_JAVA_UNWALKED] = "partial_java"};
    const struct run_facts *facts = &profile->facts;
    double samples = facts->lacks_samples ? 0 : (double)facts->samples,
           cpu = (double)profile_total(profile, METRIC_CPU) / NS_PER_SECOND;
    add(table, "sampler", value_text(describe_samplers(table, facts->samplers)));
    add(table, "requested_rate", value_if_known(VALUE_INTEGER, facts->requested_rate));
    add(table, "rate",
        value_if_known(VALUE_INTEGER, cpu > 0 ? (uint64_t)(samples / cpu + 0.5) : 0));
    add(table, "samples",
        value_number(facts->lacks_samples ? VALUE_NULL : VALUE_INTEGER, facts->samples));
    enum value_type if_recorded = facts->imported ? VALUE_NULL : VALUE_INTEGER;
    add(table, "lost_samples", value_number(if_recorded, facts->lost));
    add(table, "skipped_samples", value_number(if_recorded, facts->skipped));
    // Half the 95% interval of a share of one half, which is the widest.
    add(table, "share_error",
        samples > 0 ? (struct value){VALUE_SHARE, .share = 0.98 / sqrt(samples)}
                    : value_text(NULL));
    add(table, "complete_stacks",
        value_share(facts->complete, facts->imported ? 0 : facts->samples));
    for (int end = STACK_COMPLETE + 1; end < STACK_ENDS; end++)
        if (facts->stack_ends[end] && end_names[end])
            add(table, end_names[end], value_share(facts->stack_ends[end], facts->samples));
    uint64_t walked = facts->stack_ends[STACK_JAVA_WALKED];
    uint64_t in_java = walked + facts->stack_ends[STACK_JAVA_UNWALKED];
    if (in_java) {
        add(table, "java_samples", value_integer(in_java));
        add(table, "java_walked", value_share(walked, in_java));
    }
}

// What the totals of the metrics other than `cpu` and `kernel` rest on.
static void add_evidence(struct table *table, const struct profile *profile)
{
    for (size_t i = METRIC_KERNEL + 1; i < profile->metrics.count; i++) {
        const struct metric *metric = &profile->metrics.items[i];
        add(table, arena_format(&table->arena, "%s.samples", metric->name),
            value_number(metric->lacks_samples ? VALUE_NULL : VALUE_INTEGER, metric->samples));
        if (profile->runs.count > 1)
            add(table, arena_format(&table->arena, "%s.runs", metric->name),
                value_integer(metric->runs));
        if (metric_is_scaled(metric))
            add(table, arena_format(&table->arena, "%s.counted", metric->name),
                value_share(metric->running, metric->enabled));
    }
}

// `ranks` is that view's table.
static void add_rank(const void *facts, uint32_t rank, struct table *table)
{
    const struct table *ranks = facts;
    size_t column = table_column(ranks, "rank"), row = 0;
    for (size_t end = table_rows(ranks); end - row > 1;) {
        size_t middle = row + (end - row) / 2;
        *(table_cell(ranks, middle, column)->integer <= rank ? &row : &end) = middle;
    }
    for (size_t i = 0; i < ranks->columns.count; i++) {
        const char *name = ranks->columns.items[i].name;
        bool is_total = string_ends_with(name, ".total");
        if (is_total || !strcmp(name, "host") || !strcmp(name, "command") ||
            !strcmp(name, "samples") || !strcmp(name, "mpi_time"))
            add(table,
                arena_copy(&table->arena, name, strlen(name) - (is_total ? strlen(".total") : 0)),
                *table_cell(ranks, row, i));
    }
}

static struct error *build(const struct view_context *context)
{
    SCOPED(derived) derived = {0};
    TRY(derived_prepare(&derived, context->profile, NULL, &(uint32_t){0}));
    table_add_column(context->table, "name", COLUMN_PLAIN);
    table_add_column(context->table, "value", COLUMN_PLAIN);
    add_run(context->table, context->profile);
    add_filter(context->table, context->profile);
    add_times(context->table, context->profile, &derived);
    add_sampling(context->table, context->profile);
    add_evidence(context->table, context->profile);
    SCOPED(table) ranks = {0};
    if (context->query->by || context->query->with_stats)
        TRY(view_build(&view_ranks, context->profile, context->query, NULL, &ranks));
    return rank_facts_split(context, &ranks, add_rank);
}

const struct view view_summary = {"summary",
                                  "what ran, for how long, and how far to trust the data",
                                  NAMING_NONE, build, .splits_itself = true};
