#include <sys/param.h>
#include <unistd.h>

#include "base/choices.h"
#include "cli/baseline.h"
#include "cli/console.h"
#include "output/escape.h"
#include "views/scaling.h"

static const struct option options[] = {
    QUERY_OPTIONS,
    [QUERY_FUNCTION] =
        {0, "--function", "NAME",
         "the subject of 'callers', 'source', 'blocks' and 'asm', by its name or a unique part of "
         "it; by default the hottest"},
    [QUERY_METRIC] = {0, "--metric", "NAME",
                      "the metric to sort by and to show in text: cpu, kernel, blocked, preempted, "
                      "idle, an event or a derived one"},
    [QUERY_BOTTOM_UP] = {0, "--bottom-up", NULL,
                         "invert 'tree': from where the time went up to the callers"},
    [QUERY_NO_KERNEL] = OPTION_NO_KERNEL,
    [QUERY_BY] = {0, "--by", "WHAT", "split each row by thread, rank or process"},
    [QUERY_STATS] = {0, "--stats", NULL,
                     "add each metric's min, mean, max and stddev across ranks, or else threads"},
    [QUERY_BASELINE] =
        {0, "--baseline", "EXPERIMENT",
         "compare with this earlier run; repeat it for several, and each side is a mean"},
    [QUERY_FAIL_ABOVE] = {0, "--fail-above", "PERCENT",
                          "exit with 3 if the total of --metric, which may be wall, rose "
                          "significantly and by more than this"},
    [QUERY_WEAK] = {0, "--weak", NULL,
                    "for 'scaling' and 'efficiency': the work grew with the runs' size"},
    [QUERY_FILTERS] = FILTER_CLOCK_AND_DERIVE_OPTIONS,
    {0},
};

static void list_views(void)
{
    printf("\nViews:\n");
    for (const struct view *const *view = views; *view; view++)
        help_print_item((*view)->name, (*view)->description);
}

// Leaves `*view` NULL if the word is an experiment.
static struct error *find_view(const char *word, const struct view **view)
{
    *view = word ? view_find(word) : NULL;
    if (!word || *view || strpbrk(word, "./") || access(word, F_OK) == 0)
        return NULL;
    SCOPED(choices) names = {0};
    for (const struct view *const *each = views; *each; each++)
        choices_add(&names, (*each)->name);
    return choices_error(&names, "view or experiment", word);
}

// An operand that is no file may be something else in an experiment's place.
static struct error *check_operands(const struct view *view, char *const *experiments)
{
    for (char *const *word = experiments; *word; word++) {
        if (access(*word, F_OK) == 0)
            continue;
        SCOPED_FREE char *whole = string_format("%s.sonde", *word);
        if (access(whole, F_OK) == 0)
            return error_failure("%s does not exist; did you mean '%s'?", *word, whole);
        if (view_find(*word))
            return error_usage("'%s' is a view, and one of those comes first; write 'sonde report "
                               "%s EXPERIMENT'",
                               *word, *word);
        if (!strpbrk(*word, "./") && (view == &view_source || view == &view_asm ||
                                      view == &view_callers || view == &view_blocks))
            return error_failure("%s does not exist; name an experiment, or a function with "
                                 "--function",
                                 *word);
    }
    return NULL;
}

static void print_heading(const struct profile *profile, size_t width)
{
    SCOPED(text) line = {0};
    if (profile->facts.command) {
        escape_printable(&line, profile->facts.command);
        escape_cut(&line, width, width);
        puts(text_string(&line));
        text_truncate(&line, 0);
    }
    experiments_describe(&line, profile);
    render_paragraph(stdout, line.chars, width, 0);
    putchar('\n');
}

static struct text arguments_for(char *const *experiments)
{
    struct text arguments = {0};
    for (; *experiments; experiments++)
        experiments_add_argument(&arguments, *experiments);
    return arguments;
}

static void print_next_steps(const struct profile *profile, char *const *experiments, size_t width)
{
    SCOPED(text) command = arguments_for(experiments);
    SCOPED(text) line = {0};
    text_add(&line, "Next: sonde report tree");
    escape_printable(&line, text_string(&command));
    text_add(&line, profile->mpi.worlds.count ? "  (or mpi, waits, " : "  (or ");
    text_add(&line, profile->sync.module != NONE ? "omp, efficiency, "
                    : profile->mpi.worlds.count  ? "efficiency, "
                                                 : "");
    text_add(&line, profile->sync.interception & INTERCEPT_LOCKS ? "locks, " : "");
    text_add(&line, profile->facts.imported ? "lines, " : "loops, ");
    text_add(&line, "source, callers, threads, summary");
    if (profile->metrics.count > METRIC_KERNEL + 1) {
        text_add(&line, "; --metric ");
        escape_printable(&line, profile->metrics.items[METRIC_KERNEL + 1].name);
    }
    text_add_char(&line, ')');
    putchar('\n');
    render_paragraph(stdout, line.chars, width, 0);
}

// What the command line asks for.
struct request {
    const struct invocation *call;
    const struct view *view;
    bool is_overview;
    enum query_format format;
    struct query query;
    char *const *experiments; // ends with NULL
    size_t experiment_count;
};

static unsigned choose_naming(const struct request *request)
{
    return query_naming(request->call, request->view, &request->query);
}

// Other lines share the screen.
static void leave_room(struct request *request, size_t lines)
{
    size_t *limit = &request->query.limit;
    if (!request->call->values[QUERY_LIMIT] && *limit > QUERY_OVERVIEW_ROWS)
        *limit -= MIN(lines, *limit - QUERY_OVERVIEW_ROWS);
}

static void print_findings(const struct request *request, const struct profile *profile,
                           const struct table *table)
{
    SCOPED(text) arguments = arguments_for(request->experiments);
    SCOPED(text) filters = {0};
    filter_describe(&filters, &profile->filter);
    text_format(&arguments, "%s%s", filters.length ? " " : "", text_string(&filters));
    render_findings(stdout, table, text_string(&arguments), console_terminal());
}

static struct error *print_first_findings(const struct request *request,
                                          const struct profile *profile)
{
    enum {
        SHOWN = 3
    };
    SCOPED(table) table = {0};
    TRY(view_run(&view_findings, profile, &(struct query){.limit = SHOWN, .for_people = true},
                 &table));
    bool lacks_waits = profile->details && profile->mpi.worlds.count;
    if (table_rows(&table))
        print_findings(request, profile, &table);
    if (lacks_waits)
        puts("'sonde report findings' reads every sample, and so also tells who waited for whom.");
    if (table_rows(&table) || lacks_waits)
        putchar('\n');
    return NULL;
}

static struct error *report(struct request *request)
{
    SCOPED(profile) *profile = profile_create();
    TRY(experiments_read_sources(request->call, QUERY_SOURCE_MAP, QUERY_SOURCE_DIR,
                                 &profile->sources));
    TRY(filters_read(request->call, QUERY_FILTERS, profile));
    unsigned naming = choose_naming(request);
    if (request->is_overview)
        naming |= query_naming(request->call, &view_findings, &request->query) | NAMING_QUICKLY;
    TRY(experiments_load(profile, request->experiments, request->experiment_count, naming));
    leave_room(request, 2 * profile->warnings.count);
    SCOPED(table) table = {0};
    TRY(view_run(request->view, profile, &request->query, &table));
    TRY(summary_check(profile));
    if (request->is_overview) {
        print_heading(profile, console_terminal().width);
        TRY(print_first_findings(request, profile));
    }
    if (table.is_prose && request->format == FORMAT_TEXT)
        print_findings(request, profile, &table);
    else
        query_print_table(&table, request->format);
    if (request->is_overview)
        print_next_steps(profile, request->experiments, console_terminal().width);
    query_print_warnings(&table, request->format);
    return NULL;
}

static struct error *compare(struct request *request, struct threshold *threshold, int *status)
{
    enum {
        TITLE_AND_LEGEND = 4
    };
    SCOPED(comparison) comparison = {0};
    TRY(baseline_load(&comparison, request->call, request->experiments, request->experiment_count,
                      choose_naming(request)));
    const struct profile *first = comparison.runs.items[0];
    uint32_t usual = profile_default_metric(first);
    SCOPED_FREE char *metric = string_copy(first->metrics.items[usual].name); // outlives a reload
    if (!request->call->values[QUERY_METRIC] && usual != METRIC_CPU)
        threshold->metric = request->query.metric = metric;
    SCOPED(table) table = {0};
    TRY(comparison_build(&comparison, request->view, &request->query, &table));
    VECTOR_EACH(run, &comparison.runs)
        TRY(summary_check(*run));
    leave_room(request, TITLE_AND_LEGEND + 2 * table.warnings.count);
    TRY(view_finish(&request->query, &table));
    TRY(baseline_explain(&comparison, threshold->metric, &table));
    query_print_table(&table, request->format);
    query_print_warnings(&table, request->format);
    fflush(stdout); // the verdict comes last
    return threshold->text ? threshold_check(&comparison, request->call, threshold, status) : NULL;
}

static struct error *compare_sizes(struct request *request)
{
    const struct invocation *call = request->call;
    bool is_weak = call->values[QUERY_WEAK] != NULL;
    SCOPED(comparison) runs = {0};
    TRY(baseline_load_each(&runs, call, request->experiments, request->experiment_count,
                           choose_naming(request)));
    SCOPED(profile) *sum = profile_create();
    SCOPED(table) table = {0};
    if (request->view == &view_scaling) {
        TRY(scaling_build(&runs, is_weak, &table));
    } else {
        TRY(filters_read(call, QUERY_FILTERS, sum));
        TRY(experiments_load(sum, request->experiments, request->experiment_count,
                             choose_naming(request)));
        TRY(view_build(request->view, sum, &request->query, NULL, &table));
        TRY(scaling_add_efficiencies(&runs, &request->query, is_weak, &table));
    }
    VECTOR_EACH(run, &runs.runs)
        TRY(summary_check(*run));
    leave_room(request, 2 * (request->experiment_count + table.warnings.count));
    TRY(view_finish(&request->query, &table));
    query_print_table(&table, request->format);
    query_print_warnings(&table, request->format);
    return NULL;
}

static struct error *run(const struct invocation *call, int *status)
{
    const struct view *named;
    TRY(find_view(call->operands[0], &named));
    TRY(check_operands(named, call->operands + (named != NULL)));
    struct request request = {.call = call,
                              .view = named ? named : &view_functions,
                              .experiments = call->operands + (named != NULL),
                              .experiment_count = call->operand_count - (named != NULL)};
    TRY(query_read(&command_report, call, named, &request.format, &request.query));
    request.is_overview = !named && request.query.for_people;
    struct threshold threshold;
    TRY(baseline_read(call, request.view, &request.query, &threshold));
    bool is_series = request.experiment_count > 1 && !call->values[QUERY_BASELINE] &&
                     !request.query.by && !request.query.with_stats &&
                     (named == &view_scaling || named == &view_efficiency);
    if (is_series)
        return compare_sizes(&request);
    if (call->values[QUERY_WEAK] && named != &view_scaling)
        return error_usage(
            "--weak is for 'scaling' and 'efficiency' of several runs; leave it out");
    return call->values[QUERY_BASELINE] ? compare(&request, &threshold, status) : report(&request);
}

const struct command command_report = {
    .name = "report",
    .operands = "[VIEW] [OPTIONS] [EXPERIMENT...]",
    .summary = "show where the time went",
    .description =
        "Prints a view of the experiments, summed, or of the newest in this directory. "
        "With no view it prints the run's figures, its first findings and its hottest functions. "
        "A metric's 'self' column is the time in that code itself, and 'total' includes "
        "what it calls.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde report", "The hottest functions of the newest experiment."},
            {"sonde report findings", "What to fix first, and how much that could gain."},
            {"sonde report tree --bottom-up app.1.sonde",
             "Each hot function with the paths that lead to it."},
            {"sonde report callers --function solve", "Who calls solve, and what solve calls."},
            {"sonde report --time 2:5 --thread 1-3 --focus solve",
             "What three threads did in solve during those seconds."},
            {"sonde report --baseline old.sonde --fail-above 10 new.sonde",
             "What changed most; fails if the CPU time rose by over a tenth."},
            {"sonde report --stats", "How evenly the threads share each function."},
            {"sonde report waits", "Which rank and which function kept the others waiting."},
            {"sonde report lines --format csv --columns file,line,cpu.self",
             "Every line's time, for a spreadsheet."},
            {0}},
    .add_help = list_views,
    .run = run,
};
