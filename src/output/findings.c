// Findings for people: a paragraph for each.
#include <inttypes.h>

#include "output/escape.h"
#include "output/render.h"
#include "output/shorten.h"

enum {
    INDENT = 3,
    LONGEST_NAME = 60
};

static const struct value *cell(const struct table *table, size_t row, const char *name)
{
    return table_cell(table, row, table_column(table, name));
}

static void add_heading(struct text *out, const struct table *table, size_t row)
{
    text_format(out, "%zu. ", row + 1);
    for (const char *at = cell(table, row, "kind")->text; *at; at++)
        text_add_char(out, (char)(*at == '_' ? ' ' : *at));
    const struct value *function = cell(table, row, "function"), *file = cell(table, row, "file");
    if (function->type == VALUE_TEXT) {
        SCOPED(text) name = {0};
        escape_printable(&name, function->text);
        shorten_function(&name, LONGEST_NAME);
        text_format(out, " in %s", text_string(&name));
    }
    if (file->type == VALUE_TEXT) {
        text_add(out, " at ");
        escape_printable(out, string_base_name(file->text));
        text_format(out, ":%" PRIu64, cell(table, row, "line")->integer);
    }
    if (cell(table, row, "gain")->type != VALUE_NULL) {
        text_add(out, ": up to ");
        render_for_people(out, cell(table, row, "gain"));
        text_add(out, " to gain");
    }
}

void render_findings(FILE *stream, const struct table *table, const char *arguments,
                     struct terminal terminal)
{
    for (size_t row = 0; row < table_rows(table); row++) {
        SCOPED(text) line = {0};
        add_heading(&line, table, row);
        fputs(terminal.colour ? "\033[1m" : "", stream);
        render_paragraph(stream, line.chars, terminal.width, INDENT);
        fputs(terminal.colour ? "\033[0m" : "", stream);

        text_truncate(&line, 0);
        text_repeat(&line, ' ', INDENT);
        escape_printable(&line, cell(table, row, "evidence")->text);
        text_add_char(&line, ' ');
        escape_printable(&line, cell(table, row, "advice")->text);
        render_paragraph(stream, line.chars, terminal.width, INDENT);

        text_truncate(&line, 0);
        text_format(&line, "%*sMore: ", INDENT, "");
        escape_printable(&line, cell(table, row, "command")->text);
        escape_printable(&line, arguments);
        fprintf(stream, "%s\n", line.chars); // on one line, so that it can be copied
    }
    if (table->rows_left_out)
        fprintf(stream, "(%zu more; 'sonde report findings -n 0' shows all)\n",
                table->rows_left_out);
    if (table->legend)
        render_paragraph(stream, table->legend, terminal.width, 0);
}
