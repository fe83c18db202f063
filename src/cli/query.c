#include "cli/query.h"

#include "base/choices.h"
#include "cli/console.h"
#include "cli/values.h"
#include "views/split.h"

const char *const query_formats[] = {"text", "csv", "json"};

static struct error *check_options(const struct command *command, const struct invocation *call,
                                   const struct view *view)
{
    static const struct {
        size_t option;
        const struct view *views[4]; // the message suggests the first
    } owners[] = {{QUERY_BOTTOM_UP, {&view_tree}},
                  {QUERY_FUNCTION, {&view_source, &view_asm, &view_blocks, &view_callers}},
                  {QUERY_BLOCKS, {&view_blocks}},
                  {QUERY_SYNTAX, {&view_asm, &view_source}},
                  {QUERY_ASM, {&view_source}}};
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        bool fits = !call->values[owners[i].option];
        for (size_t j = 0; view && j < COUNT_OF(owners[i].views); j++)
            fits |= owners[i].views[j] == view;
        if (fits)
            continue;
        const struct option *option = &command->options[owners[i].option];
        return error_usage("%s belongs to another view; write 'sonde %s %s %s%s%s'", option->name,
                           command->name, owners[i].views[0]->name, option->name,
                           option->argument ? " " : "", option->argument ? option->argument : "");
    }
    return NULL;
}

struct error *query_read(const struct command *command, const struct invocation *call,
                         const struct view *view, enum query_format *format, struct query *query)
{
    size_t chosen = FORMAT_TEXT;
    if (call->values[QUERY_FORMAT])
        TRY(choices_pick(query_formats, COUNT_OF(query_formats), "format",
                         call->values[QUERY_FORMAT], &chosen));
    *format = (enum query_format)chosen;
    *query = (struct query){.metric = call->values[QUERY_METRIC],
                            .sort = call->values[QUERY_SORT],
                            .function = call->values[QUERY_FUNCTION],
                            .columns = call->values[QUERY_COLUMNS],
                            .blocks = call->values[QUERY_BLOCKS],
                            .syntax = call->values[QUERY_SYNTAX],
                            .bottom_up = call->values[QUERY_BOTTOM_UP] != NULL,
                            .with_asm = call->values[QUERY_ASM] != NULL,
                            .with_stats = call->values[QUERY_STATS] != NULL,
                            .no_inline = call->values[QUERY_NO_INLINE] != NULL,
                            .for_people = chosen == FORMAT_TEXT};
    TRY(check_options(command, call, view));
    if (call->values[QUERY_BY]) {
        TRY(choices_pick(split_names + 1, SPLITS - 1, "value of --by", call->values[QUERY_BY],
                         &chosen));
        query->by = (enum split)(chosen + 1);
    }
    if (view)
        TRY(split_check(view, query));
    bool is_whole = view == &view_summary || view == &view_source || view == &view_asm;
    uint64_t limit = !query->for_people || is_whole ? 0
                     : view                         ? console_rows()
                                                    : QUERY_OVERVIEW_ROWS;
    TRY(values_parse_number("the limit", call->values[QUERY_LIMIT], 0, &limit));
    query->limit = limit;
    return NULL;
}

unsigned query_naming(const struct invocation *call, const struct view *view,
                      const struct query *query)
{
    unsigned naming = view->naming;
    if (view == &view_tree && query->for_people && !query->columns && !query->sort)
        naming &= ~(unsigned)NAMING_LINES;
    if (query->bottom_up) // its top level is the functions
        naming &= ~(unsigned)NAMING_LOOPS;
    if (query->no_inline)
        naming &= ~(unsigned)NAMING_INLINED;
    if (call->values[QUERY_NO_KERNEL])
        naming = (naming | NAMING_FUNCTIONS) & ~(unsigned)NAMING_KERNEL;
    return naming;
}

void query_print_table(const struct table *table, enum query_format format)
{
    if (format == FORMAT_JSON)
        render_json(stdout, table);
    else if (format == FORMAT_CSV)
        render_csv(stdout, table);
    else
        render_text(stdout, table, console_terminal());
}

void query_print_warnings(const struct table *table, enum query_format format)
{
    if (format == FORMAT_JSON) // it holds them
        return;
    fflush(stdout); // warnings come last, where they are seen
    VECTOR_EACH(warning, &table->warnings)
        console_warn(*warning);
}
