#include <sys/param.h>
#include <unistd.h>

#include "base/choices.h"
#include "cli/console.h"
#include "cli/query.h"
#include "output/escape.h"

static const struct option options[] = {
    QUERY_OPTIONS,
    [QUERY_FUNCTION] =
        {0, "--function", "NAME",
         "the subject of 'callers', 'source', 'blocks' and 'asm', by its name or a unique part of "
         "it; by default the hottest"},
    [QUERY_METRIC] =
        {0, "--metric", "NAME",
         "the metric to sort by and to show in text: cpu, kernel, an event or a derived one"},
    [QUERY_BOTTOM_UP] = {0, "--bottom-up", NULL,
                         "invert 'tree': from where the time went up to the callers"},
    [QUERY_FILTERS] = FILTER_AND_DERIVE_OPTIONS,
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

static void print_next_steps(char *const *experiments, size_t width)
{
    SCOPED(text) command = {0};
    for (; *experiments; experiments++)
        experiments_add_argument(&command, *experiments);
    SCOPED(text) line = {0};
    text_add(&line, "Next: sonde report tree");
    escape_printable(&line, text_string(&command));
    text_add(&line, "  (or loops, source, callers, threads, summary)");
    putchar('\n');
    render_paragraph(stdout, line.chars, width, 0);
}

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    const struct view *named;
    TRY(find_view(call->operands[0], &named));
    enum query_format format;
    struct query query;
    TRY(query_read(&command_report, call, named, &format, &query));
    char *const *experiments = call->operands + (named != NULL);
    const struct view *view = named ? named : &view_functions;

    SCOPED(profile) *profile = profile_create();
    TRY(experiments_read_sources(call, QUERY_SOURCE_MAP, QUERY_SOURCE_DIR, &profile->sources));
    TRY(filters_read(call, QUERY_FILTERS, profile));
    unsigned naming = view->naming;
    if (view == &view_tree && query.for_people && !query.columns && !query.sort)
        naming &= ~(unsigned)NAMING_LINES;
    if (query.bottom_up) // its top level is the functions
        naming &= ~(unsigned)NAMING_LOOPS;
    if (call->values[QUERY_NO_INLINE])
        naming &= ~(unsigned)NAMING_INLINED;
    TRY(experiments_load(profile, experiments, call->operand_count - (named != NULL), naming));
    if (!call->values[QUERY_LIMIT] &&
        query.limit > QUERY_OVERVIEW_ROWS) // warnings share the screen
        query.limit -= MIN(2 * profile->warnings.count, query.limit - QUERY_OVERVIEW_ROWS);
    SCOPED(table) table = {0};
    TRY(view_run(view, profile, &query, &table));
    bool is_overview = !named && query.for_people;
    if (is_overview)
        print_heading(profile, console_terminal().width);
    query_print_table(&table, format);
    if (is_overview)
        print_next_steps(experiments, console_terminal().width);
    query_print_warnings(&table, format);
    return NULL;
}

const struct command command_report = {
    .name = "report",
    .operands = "[VIEW] [OPTIONS] [EXPERIMENT...]",
    .summary = "show where the time went",
    .description = "Prints a view of the experiments, summed, or of the newest in this directory. "
                   "With no view it prints the run's figures and its hottest functions. "
                   "A metric's 'self' column is the time in that code itself, and 'total' includes "
                   "what it calls.",
    .options = options,
    .examples =
        (const struct example[]){
            {"sonde report", "The hottest functions of the newest experiment."},
            {"sonde report tree --bottom-up app.1.sonde",
             "Each hot function with the paths that lead to it."},
            {"sonde report callers --function solve", "Who calls solve, and what solve calls."},
            {"sonde report --time 2:5 --thread 1-3 --focus solve",
             "What three threads did in solve during those seconds."},
            {"sonde report lines --format csv --columns file,line,cpu.self",
             "Every line's time, for a spreadsheet."},
            {0}},
    .add_help = list_views,
    .run = run,
};
