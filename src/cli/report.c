#include <sys/param.h>
#include <unistd.h>

#include "base/choices.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/experiments.h"
#include "cli/values.h"
#include "output/escape.h"
#include "views/view.h"

enum {
    OVERVIEW_ROWS = 15
};

enum format {
    TEXT,
    CSV,
    JSON
};
static const char *const formats[] = {"text", "csv", "json"};

enum {
    FORMAT,
    LIMIT,
    SORT,
    COLUMNS,
    METRIC,
    FUNCTION,
    BOTTOM_UP,
    NO_INLINE,
    BLOCKS,
    SYNTAX,
    SOURCE_MAP,
    SOURCE_DIR
};

static const struct option options[] = {
    [FORMAT] = {0, "--format", "FORMAT", "text, csv or json"},
    [LIMIT] =
        {'n', "--limit", "N",
         "show N rows, or all if N is 0; by default text shows a screenful, and the others all"},
    [SORT] = {0, "--sort", "COLUMN", "sort by this column, largest first if it is a metric"},
    [COLUMNS] = {0, "--columns", "A,B", "show these columns"},
    [METRIC] = {0, "--metric", "NAME",
                "the metric to sort by and to show in text: cpu, or its part in the kernel"},
    [FUNCTION] =
        {0, "--function", "NAME",
         "the subject of 'callers', 'source', 'blocks' and 'asm', by its name or a unique part of "
         "it; by default the hottest"},
    [BOTTOM_UP] = {0, "--bottom-up", NULL,
                   "invert 'tree': from where the time went up to the callers"},
    [NO_INLINE] = {0, "--no-inline", NULL, "charge inlined code to the function that contains it"},
    [BLOCKS] = {0, "--blocks", "KIND",
                "for 'blocks': relaxed (one entry, many exits), strict (one exit) or stricter "
                "(ends at calls too)"},
    [SYNTAX] = {0, "--syntax", "NAME", "for 'asm': att or intel"},
    [SOURCE_MAP] = OPTION_SOURCE_MAP,
    [SOURCE_DIR] = OPTION_SOURCE_DIR,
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

static struct error *check_options(const struct invocation *call, const struct view *view)
{
    static const struct {
        size_t option;
        const struct view *views[4];
    } owners[] = {{BOTTOM_UP, {&view_tree}},
                  {FUNCTION, {&view_callers, &view_source, &view_asm, &view_blocks}},
                  {BLOCKS, {&view_blocks}},
                  {SYNTAX, {&view_asm}}};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        const struct option *option = &options[owners[i].option];
        bool fits = !call->values[owners[i].option];
        for (size_t j = 0; view && j < COUNT_OF(owners[i].views); j++)
            fits |= owners[i].views[j] == view;
        if (!fits)
            return error_usage("%s belongs to another view; write 'sonde report %s %s%s%s'",
                               option->name, owners[i].views[0]->name, option->name,
                               option->argument ? " " : "",
                               option->argument ? option->argument : "");
    }
    return NULL;
}

static struct error *read_query(const struct invocation *call, const struct view *view,
                                enum format format, struct query *query)
{
    *query = (struct query){.metric = call->values[METRIC],
                            .sort = call->values[SORT],
                            .function = call->values[FUNCTION],
                            .columns = call->values[COLUMNS],
                            .blocks = call->values[BLOCKS],
                            .syntax = call->values[SYNTAX],
                            .bottom_up = call->values[BOTTOM_UP] != NULL,
                            .for_people = format == TEXT};
    TRY(check_options(call, view));
    bool is_listing = view == &view_source || view == &view_asm;
    uint64_t limit = format != TEXT || view == &view_summary || is_listing ? 0
                     : view                                                ? console_rows()
                                                                           : OVERVIEW_ROWS;
    TRY(values_parse_number("the limit", call->values[LIMIT], 0, &limit));
    query->limit = limit;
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
    size_t format = TEXT;
    if (call->values[FORMAT])
        TRY(choices_pick(formats, COUNT_OF(formats), "format", call->values[FORMAT], &format));
    const struct view *named;
    TRY(find_view(call->operands[0], &named));
    struct query query;
    TRY(read_query(call, named, (enum format)format, &query));
    SCOPED(source_search) sources = {0};
    TRY(experiments_read_sources(call, SOURCE_MAP, SOURCE_DIR, &sources));
    query.sources = sources;
    char *const *experiments = call->operands + (named != NULL);
    const struct view *view = named ? named : &view_functions;

    SCOPED(profile) *profile = profile_create();
    unsigned naming = view->naming;
    if (view == &view_tree && format == TEXT && !query.columns && !query.sort)
        naming &= ~(unsigned)NAMING_LINES;
    if (query.bottom_up) // its top level is the functions
        naming &= ~(unsigned)NAMING_LOOPS;
    if (call->values[NO_INLINE])
        naming &= ~(unsigned)NAMING_INLINED;
    TRY(experiments_load(profile, experiments, call->operand_count - (named != NULL), naming));
    if (!call->values[LIMIT] && query.limit > OVERVIEW_ROWS) // warnings share the screen
        query.limit -= MIN(2 * profile->warnings.count, query.limit - OVERVIEW_ROWS);
    SCOPED(table) table = {0};
    TRY(view_run(view, profile, &query, &table));
    if (format == JSON) {
        render_json(stdout, &table);
        return NULL;
    }
    struct terminal terminal = console_terminal();
    if (format == CSV) {
        render_csv(stdout, &table);
    } else if (named) {
        render_text(stdout, &table, terminal);
    } else {
        print_heading(profile, terminal.width);
        render_text(stdout, &table, terminal);
        print_next_steps(experiments, terminal.width);
    }
    fflush(stdout); // warnings come last, where they are seen
    VECTOR_EACH(warning, &table.warnings)
        console_warn(*warning);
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
            {"sonde report lines --format csv --columns file,line,cpu.self",
             "Every line's time, for a spreadsheet."},
            {0}},
    .add_help = list_views,
    .run = run,
};
