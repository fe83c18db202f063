#include "compat/gprofng/printing.h"

#include "compat/gprofng/layout.h"
#include "output/escape.h"

const char *printing_title(struct sheet *sheet, const char *subject)
{
    return arena_format(&sheet->arena, "%s sorted by metric: %s%s", subject,
                        sheet->metrics.is_reversed ? "-" : "",
                        metrics_title(&sheet->metrics, &sheet->metrics.sort));
}

static void print_text(struct sheet *sheet, const struct row_list *rows, const char *title)
{
    SCOPED(layout) layout = layout_create(sheet, rows, 0, false);
    study_print(sheet->study, "%s", title);
    study_skip_line(sheet->study);
    layout_print_heading(&layout);
    VECTOR_EACH(row, &rows->each)
        layout_print_row(&layout, *row, ' ', sheet->rows.items[*row].label);
    study_skip_line(sheet->study);
}

// The lines above the rows in the other two modes.
enum {
    LINE_EXPERIMENT,
    LINE_FLAVOUR,
    LINE_TITLE,
    LINE_UNIT,
    LINES_ABOVE
};

static void describe(struct text *out, const struct sheet *sheet, const struct cell_column *column,
                     enum form form, size_t line)
{
    const char *title = column->quantity->title, *unit = cells_unit(sheet, column, form);
    unit = column->quantity->kind == QUANTITY_SIZE ? "bytes" : unit;
    bool has_flavour = column->field->flavour;
    size_t first_word = strcspn(title, " ");
    if (line == LINE_EXPERIMENT)
        text_add(out, column->experiment ? column->experiment : "");
    else if (line == LINE_FLAVOUR && has_flavour)
        text_add(out, metrics_flavour_name(column->field->flavour));
    else if (line == LINE_FLAVOUR)
        text_append(out, title, first_word);
    else if (line == LINE_TITLE)
        text_add(out, has_flavour ? title : title + first_word + (title[first_word] != '\0'));
    else if (form == FORM_PERCENT)
        text_add(out, column->is_sorted ? "V  %%" : "   %%");
    else
        text_format(out, "%s  %s%s%s", column->is_sorted ? "V" : " ", *unit ? "(" : "", unit,
                    *unit ? ")" : "");
}

static void add_field(struct text *out, const struct study *study, const char *tag,
                      const char *text, bool is_number)
{
    if (study->print_mode == PRINT_HTML) {
        text_format(out, "<%s%s>", tag, is_number ? " align=\"right\"" : "");
        escape_markup(out, text);
        text_format(out, "</%s>", tag);
        return;
    }
    text_repeat(out, study->delimiter, out->length != 0);
    if (is_number)
        text_format(out, "\"%s\"", text);
    else
        escape_csv_quoted(out, text);
}

// `line` counts the lines above the rows too.
static void print_fields(struct sheet *sheet, const struct cell_columns *columns,
                         const struct row_list *rows, size_t line)
{
    const struct study *study = sheet->study;
    SCOPED(text) out = {0};
    VECTOR_EACH(column, &columns->each) {
        for (enum form form = FORM_TIME; form <= FORM_PERCENT; form <<= 1) {
            if (!(column->field->forms & form))
                continue;
            SCOPED(text) field = {0};
            bool is_above = line < LINES_ABOVE, is_name = column->quantity->kind == QUANTITY_NAME;
            uint32_t row = is_above ? NONE : rows->each.items[line - LINES_ABOVE];
            if (is_above)
                describe(&field, sheet, column, form, line);
            else if (is_name)
                text_add(&field, sheet->rows.items[row].label);
            else
                cells_format(&field, sheet, column, row, form);
            while (!is_above && !is_name && string_ends_with(field.chars, " "))
                text_truncate(&field, field.length - 1);
            add_field(&out, study, is_above ? "th" : "td", text_string(&field),
                      !is_above && !is_name);
        }
    }
    bool is_html = study->print_mode == PRINT_HTML;
    fprintf(study->out, "%s%s%s\n", is_html ? "<tr>" : "", text_string(&out),
            is_html ? "</tr>" : "");
}

void printing_table(struct sheet *sheet, const char *subject)
{
    const struct study *study = sheet->study;
    SCOPED(row_list) rows = sheet_list(sheet);
    const char *title = printing_title(sheet, subject);
    if (study->print_mode == PRINT_TEXT) {
        print_text(sheet, &rows, title);
        return;
    }
    SCOPED(text) markup = {0};
    escape_markup(&markup, title);
    if (study->print_mode == PRINT_HTML)
        fprintf(study->out,
                "<html><meta charset=\"utf-8\"><title>%s</title>\n<h3>%s</h3>\n<table border=1>\n",
                markup.chars, markup.chars);
    SCOPED(cell_columns) columns = cells_list(sheet);
    for (size_t line = 0; line < LINES_ABOVE + rows.each.count; line++)
        print_fields(sheet, &columns, &rows, line);
    if (study->print_mode == PRINT_HTML)
        fputs("</table></html>\n", study->out);
}

// Gives the width of its first value.
static int print_measure(struct sheet *sheet, uint32_t row, const struct field *field, int width)
{
    const struct quantity *quantity = &sheet->metrics.quantities.items[field->quantity];
    enum form form = metrics_forms(quantity) & FORM_TIME ? FORM_TIME : FORM_VALUE;
    SCOPED(text) values = {0};
    SCOPED(text) cell = {0};
    int value_width = 0;
    for (size_t side = 0; side < sheet->sides; side++) {
        struct cell_column column = {field, quantity, side};
        cells_format(&cell, sheet, &column, ROW_TOTAL, form);
        int total_width = (int)cell.length;
        value_width = side ? value_width : total_width;
        cells_format(&cell, sheet, &column, row, form);
        text_format(&values, " %*s", total_width, cell.chars);
        double percent = cells_percent(sheet, &column, row);
        if (quantity->kind != QUANTITY_RATIO)
            text_format(&values, percent > 0 ? " (%5.1f%%)" : " (%3.0f. %%)", percent);
    }
    study_print(sheet->study, "\t%*s:%s", width, metrics_title(&sheet->metrics, field),
                values.chars);
    return value_width;
}

void printing_summary(struct sheet *sheet, uint32_t row)
{
    const struct study *study = sheet->study;
    const struct row *own = &sheet->rows.items[row];
    int width = metrics_title_width(&sheet->metrics), value_width = 0;
    study_print(study, "%s", own->label);
    for (size_t i = 0; i < sheet->metrics.quantities.count; i++) {
        const struct quantity *quantity = &sheet->metrics.quantities.items[i];
        if (quantity->kind == QUANTITY_SIZE)
            study_print(study, "\t%*s: %*.0f", width, "Size", value_width,
                        sheet_value(sheet, row, &(struct field){i}, 0));
        else if (quantity->kind < QUANTITY_SIZE && metrics_is_usual(&sheet->metrics, i))
            for (enum flavour flavour = FLAVOUR_EXCLUSIVE; flavour <= FLAVOUR_INCLUSIVE; flavour++)
                value_width = print_measure(sheet, row, &(struct field){i, flavour}, width);
    }
    const struct profile *profile = own->opened ? own->opened->shown : NULL;
    const struct function *function = profile ? &profile->functions.items[own->function] : NULL;
    const char *path =
        function && function->module != NONE ? profile->modules.items[function->module].path : NULL;
    const char *source = function ? function->source.file : NULL;
    const char *symbol = function ? sheet_symbol(own->opened, own->function) : NULL;
    symbol = symbol && strcmp(symbol, function->name) != 0 ? symbol : NULL;
    study_print(study, "\t%*s: %s", width, "PC Address", sheet_address(sheet, row));
    study_print(study, "\t%*s: %s", width, "Source File", source ? source : "(unknown)");
    study_print(study, "\t%*s: %s", width, "Object File", path ? path : "(unknown)");
    study_print(study, "\t%*s: %s", width, "Load Object",
                path       ? path
                : function ? "<Unknown>"
                           : "<Total>");
    study_print(study, "\t%*s:%s%s", width, "Mangled Name", symbol ? " " : "",
                symbol ? symbol : "");
    study_print(study, "\t%*s:", width, "Aliases");
}
