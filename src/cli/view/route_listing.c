// A function's source beside its assembly: the views `source`, `asm` and `blocks` in one answer,
// without what each row would repeat.
#include "cli/experiments.h"
#include "cli/view/routes.h"

// The values of a column, in the order of their first rows, take the place of their texts.
static void number_texts(struct table *table, const char *name, struct map *numbers,
                         struct text *list)
{
    size_t column = table_column(table, name);
    for (size_t row = 0; row < table_rows(table); row++) {
        struct value *cell = &table->cells.items[row * table->columns.count + column];
        if (cell->type != VALUE_TEXT)
            continue;
        uint32_t fresh = (uint32_t)numbers->count,
                 number = map_intern_string(numbers, cell->text, fresh);
        if (number == fresh)
            reply_list_text(list, cell->text);
        *cell = value_integer(number);
    }
}

// Each name stands between spaces.
static void hide_columns(struct table *table, const char *names)
{
    size_t kept = 0;
    VECTOR_EACH(shown, &table->shown) {
        SCOPED_FREE char *word = string_format(" %s ", table->columns.items[*shown].name);
        if (!strstr(names, word))
            table->shown.items[kept++] = *shown;
    }
    table->shown.count = kept;
}

// Gives each instruction the row, counted from 1, of the line at which the subject has it; for
// inlined code that is the call's. `source` has instructions too, and loses them.
static void link_rows(struct table *source, const struct table *code, struct text *links)
{
    size_t address = table_column(source, "address"), width = source->columns.count, lines = 0;
    SCOPED(map) rows = {0};
    for (size_t row = 0, count = table_rows(source); row < count; row++) {
        const struct value *cells = table_cell(source, row, 0);
        if (cells[address].type == VALUE_TEXT)
            map_intern(&rows, 0, strtoull(cells[address].text, NULL, 16), (uint32_t)lines);
        else
            memmove(&source->cells.items[lines++ * width], cells, width * sizeof *cells);
    }
    source->cells.count = lines * width;
    address = table_column(code, "address");
    for (size_t row = 0; row < table_rows(code); row++) {
        uint32_t found =
            map_find(&rows, 0, strtoull(table_cell(code, row, address)->text, NULL, 16));
        reply_list_number(links, found == NONE ? 0 : found);
    }
}

static struct error *answer(const struct question *question)
{
    const struct parameters *parameters = question->parameters;
    struct query query = {.metric = parameters_find(parameters, "metric"),
                          .function = parameters_find(parameters, "function"),
                          .syntax = parameters_find(parameters, "syntax"),
                          .blocks = "strict",
                          .with_asm = true};
    SCOPED(hold) hold = {0};
    const struct profile *profile;
    TRY(workspace_hold_report(question->workspace, question->choice, view_source.naming, false,
                              &hold, &profile));
    SCOPED(table) source = {0};
    SCOPED(table) code = {0};
    SCOPED(table) blocks = {0};
    SCOPED(series) series = {0};
    TRY(view_build(&view_source, profile, &query, &series, &source));
    TRY(view_build(&view_asm, profile, &query, &series, &code));
    TRY(view_build(&view_blocks, profile, &query, &series, &blocks));
    TRY(view_finish(&query, &source));
    TRY(view_finish(&query, &code));
    TRY(view_finish(&query, &blocks));
    TRY(summary_check(profile));
    SCOPED(text) links = {0};
    link_rows(&source, &code, &links);
    SCOPED(map) numbers = {0};
    SCOPED(text) names = {0};
    number_texts(&source, "file", &numbers, &names);
    number_texts(&code, "file", &numbers, &names);
    number_texts(&code, "function", &numbers, &names);
    hide_columns(&source, " address function module ");
    hide_columns(&code, " block jumps module ");
    hide_columns(&blocks, " single double vector_bits file line function module ");
    question->reply->omits_zeros = true;
    reply_add_table(question->reply, "source", &source);
    reply_add_table(question->reply, "asm", &code);
    reply_add_table(question->reply, "blocks", &blocks);
    reply_add_array(question->reply, "links", &links);
    reply_add_array(question->reply, "names", &names);
    return NULL;
}

const struct route route_listing = {"listing", " metric function syntax ", answer};
