#include "compat/gprofng/layout.h"

#include <sys/param.h>

#include "output/escape.h"

enum {
    GAP = 2,
    PERCENT_WIDTH = sizeof "100.00" - 1
};

static const char *const flavour_words[FLAVOURS] = {"", "Excl. ", "Incl. ", "Attr. "};

static size_t width_of(const char *string)
{
    SCOPED(text) printable = {0};
    escape_printable(&printable, string);
    return escape_width(text_string(&printable));
}

static bool is_name(const struct laid_column *column)
{
    return column->cells.quantity->kind == QUANTITY_NAME;
}

static bool has_part(const struct laid_column *column, size_t part)
{
    return column->cells.field->forms >> part & 1;
}

static void measure(struct laid_column *column, struct sheet *sheet, uint32_t row, size_t indent)
{
    SCOPED(text) cell = {0};
    if (is_name(column))
        column->width = MAX(column->width, width_of(sheet->rows.items[row].label) + indent);
    for (size_t part = 0; part < CELL_PARTS && !is_name(column); part++) {
        if (!has_part(column, part))
            continue;
        cells_format(&cell, sheet, &column->cells, row, 1U << part);
        column->part_widths[part] = MAX(column->part_widths[part], cell.length);
    }
}

// Fills the lines with words, and the last with the units after those. False if they do not fit.
static bool wrap(struct laid_column *column, struct arena *arena, const char *words,
                 const char *units)
{
    for (size_t line = 0; line < HEADING_LINES; line++) {
        size_t length = 0;
        for (size_t end = strcspn(words, " "); end <= column->width && end > length;
             end += words[end] ? 1 + strcspn(words + end + 1, " ") : 0)
            length = end;
        bool has_units = line == HEADING_LINES - 1 && *units;
        column->heading[line] =
            arena_format(arena, "%.*s%s%s", (int)length, words, length && has_units ? " " : "",
                         has_units ? units : "");
        words += length + (words[length] == ' ');
    }
    return !*words && strlen(column->heading[HEADING_LINES - 1]) <= column->width;
}

static void make_heading(struct laid_column *column, struct sheet *sheet)
{
    const struct cell_column *cells = &column->cells;
    SCOPED(text) units = {0};
    for (size_t part = 0; part < CELL_PARTS && !is_name(column); part++) {
        if (!has_part(column, part))
            continue;
        const char *unit = cells_unit(sheet, cells, 1U << part);
        size_t *width = &column->part_widths[part];
        *width = MAX(*width, 1U << part == FORM_PERCENT ? PERCENT_WIDTH : strlen(unit));
        text_format(&units, "%s%*s", units.length ? " " : "", (int)*width, unit);
    }
    column->width = MAX(column->width, units.length);
    if (cells->experiment)
        column->width = MAX(column->width, width_of(cells->experiment));
    const char *shown_units = text_string(&units);
    if (!(cells->field->forms & FORM_PERCENT))
        shown_units += strspn(shown_units, " ");
    SCOPED(text) words = {0};
    text_add(&words, flavour_words[cells->field->flavour]);
    escape_printable(&words, cells->quantity->abbreviation);
    while (!wrap(column, &sheet->arena, words.chars, shown_units) &&
           column->width <= words.length + units.length)
        column->width++;
}

struct layout layout_create(struct sheet *sheet, const struct row_list *rows, size_t indent,
                            bool is_listing)
{
    struct layout layout = {sheet, is_listing};
    SCOPED(cell_columns) columns = cells_list(sheet);
    VECTOR_EACH(cells, &columns.each) {
        if (is_listing && !cells->field->flavour)
            continue;
        struct laid_column column = {*cells};
        bool needs_width =
            !is_name(&column) || cells != &columns.each.items[columns.each.count - 1];
        for (size_t i = 0; needs_width && i < (rows ? rows->each.count : sheet->rows.count); i++)
            measure(&column, sheet, rows ? rows->each.items[i] : (uint32_t)i, indent);
        make_heading(&column, sheet);
        *VECTOR_ADD(&layout.columns) = column;
    }
    return layout;
}

static void add_padded(struct text *line, const char *printable, size_t width)
{
    size_t taken = escape_width(printable);
    text_add(line, printable);
    text_repeat(line, ' ', width > taken ? width - taken : 0);
}

static void finish(const struct layout *layout, struct text *line)
{
    while (line->length && line->chars[line->length - 1] == ' ')
        text_truncate(line, line->length - 1);
    fprintf(layout->sheet->study->out, "%s\n", text_string(line));
}

void layout_print_heading(const struct layout *layout)
{
    for (int number = layout->sheet->sides > 1 ? -1 : 0; number < HEADING_LINES; number++) {
        SCOPED(text) line = {0};
        text_add(&line, layout->is_listing ? "   " : "");
        VECTOR_EACH(column, &layout->columns) {
            SCOPED(text) words = {0};
            text_add(&words, is_name(column) && column != layout->columns.items ? " " : "");
            const char *experiment = column->cells.experiment;
            escape_printable(&words, number >= 0  ? column->heading[number]
                                     : experiment ? experiment
                                                  : "");
            add_padded(&line, text_string(&words), column->width + GAP);
        }
        finish(layout, &line);
    }
}

static void add_cell(struct text *line, const struct layout *layout,
                     const struct laid_column *column, uint32_t row)
{
    SCOPED(text) parts = {0};
    SCOPED(text) cell = {0};
    for (size_t part = 0; part < CELL_PARTS && row != NONE; part++) {
        if (!has_part(column, part))
            continue;
        cells_format(&cell, layout->sheet, &column->cells, row, 1U << part);
        text_format(&parts, "%s%*s", parts.length ? " " : "", (int)column->part_widths[part],
                    text_string(&cell));
    }
    add_padded(line, text_string(&parts), column->width + GAP);
}

void layout_print_row(const struct layout *layout, uint32_t row, char mark, const char *label)
{
    SCOPED(text) line = {0};
    SCOPED(text) name = {0};
    if (layout->is_listing) {
        text_add(&line, mark == ' ' ? "   " : "## ");
        text_add(&name, layout->columns.count ? "     " : " ");
    } else if (mark) {
        text_add_char(&name, mark);
    }
    escape_printable(&name, label);
    VECTOR_EACH(column, &layout->columns) {
        if (is_name(column))
            add_padded(&line, text_string(&name), column->width + GAP);
        else
            add_cell(&line, layout, column, row);
    }
    text_add(&line, layout->is_listing ? name.chars : "");
    finish(layout, &line);
}

void layout_print_rule(const struct layout *layout, const char *title)
{
    SCOPED(text) rule = {0};
    VECTOR_EACH(column, &layout->columns)
        text_repeat(&rule, '=', is_name(column) ? 0 : column->width + GAP);
    study_print(layout->sheet->study, "%s%s%s", text_string(&rule), rule.length ? " " : "", title);
}

void layout_drop(struct layout *layout)
{
    VECTOR_FREE(&layout->columns);
}
