// The renderer for people: aligned, with percentages, and no wider than the terminal.
#include <inttypes.h>
#include <sys/param.h>

#include "base/sys.h"
#include "output/escape.h"
#include "output/render.h"
#include "output/shorten.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define YELLOW "\033[33m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

enum {
    GAP = 2,
    MIN_WIDTH = 6,
    NAME_PRIORITY = 3, // functions and paths are cut only when this much wider than other text
    MIN_NAME_IN_TREE = 24,
};

struct layout {
    size_t index; // in the table
    const struct column *column;
    size_t width, wanted_width;
    bool is_text;
};

struct page {
    const struct table *table;
    struct layout *layouts;
    size_t count;
    size_t step, max_indent; // of a tree
    bool colour;
};

void render_for_people(struct text *out, const struct value *value)
{
    switch (value->type) {
    case VALUE_NULL:
        text_add(out, "-");
        break;
    case VALUE_TEXT:
        escape_printable(out, value->text);
        break;
    case VALUE_INTEGER:
        text_format(out, "%" PRIu64, value->integer);
        break;
    case VALUE_TIME:
        text_format(out, "%.3f s", (double)value->integer / NS_PER_SECOND);
        break;
    case VALUE_REAL:
        text_format(out, "%.1f", value->share);
        break;
    case VALUE_SHARE: // never rounded to all or nothing
        text_format(out, "%.*f%%",
                    value->share > 0 && value->share < 1 &&
                            (value->share < 0.001 || value->share > 0.999)
                        ? 3
                        : 1,
                    100 * value->share);
        break;
    case VALUE_BOOLEAN:
        text_add(out, value->integer ? "yes" : "no");
        break;
    }
}

static double share_of(const struct layout *layout, const struct value *value)
{
    return layout->column->whole ? (double)value->integer / (double)layout->column->whole : 0;
}

static size_t depth_of(const struct page *page, const struct layout *layout, size_t row)
{
    bool is_nested =
        page->table->depth_column != NO_COLUMN && layout->column->kind == COLUMN_FUNCTION;
    return is_nested ? table_cell(page->table, row, page->table->depth_column)->integer : 0;
}

static void format_cell(struct text *out, const struct page *page, const struct layout *layout,
                        size_t row)
{
    const struct value *value = table_cell(page->table, row, layout->index);
    text_truncate(out, 0);
    if (layout->column->sparse && value->type == VALUE_NULL)
        return;
    if (layout->column->kind != COLUMN_METRIC)
        render_for_people(out, value);
    else if (value->integer)
        text_format(out, "%.3fs %5.1f%%", (double)value->integer / NS_PER_SECOND,
                    100 * share_of(layout, value));
    else
        text_add(out, ".");
}

static void measure(struct page *page)
{
    SCOPED(text) cell = {0};
    for (struct layout *layout = page->layouts; layout < page->layouts + page->count; layout++) {
        layout->width = strlen(layout->column->name);
        for (size_t row = 0; row < table_rows(page->table); row++) {
            format_cell(&cell, page, layout, row);
            layout->width = MAX(layout->width, escape_width(text_string(&cell)) +
                                                   GAP * depth_of(page, layout, row));
            layout->is_text |= table_cell(page->table, row, layout->index)->type == VALUE_TEXT;
        }
    }
}

// Narrows the text columns, widest first. Where that is not enough, the terminal wraps.
static void fit(struct page *page, size_t width)
{
    size_t total = GAP * (page->count - 1);
    for (size_t i = 0; i < page->count; i++) {
        page->layouts[i].wanted_width = page->layouts[i].width;
        page->layouts[i].width = MIN(page->layouts[i].width, width);
        total += page->layouts[i].width;
    }
    for (; total > width; total--) {
        struct layout *widest = NULL;
        size_t most = 0;
        for (struct layout *layout = page->layouts; layout < page->layouts + page->count;
             layout++) {
            size_t weighted =
                layout->width * (layout->column->kind == COLUMN_PLAIN ? NAME_PRIORITY : 1);
            if (layout->is_text && layout->width > MIN_WIDTH && weighted > most) {
                most = weighted;
                widest = layout;
            }
        }
        if (!widest)
            break;
        widest->width--;
    }
}

static void choose_indentation(struct page *page)
{
    for (const struct layout *layout = page->layouts; layout < page->layouts + page->count;
         layout++) {
        size_t deepest = 0;
        for (size_t row = 0; row < table_rows(page->table); row++)
            deepest = MAX(deepest, depth_of(page, layout, row));
        if (!deepest)
            continue;
        bool is_cut = layout->width < layout->wanted_width;
        page->max_indent = layout->width - (is_cut ? MIN(MIN_NAME_IN_TREE, layout->width / 2) : 0);
        page->step = !is_cut || GAP * deepest <= page->max_indent * 2 / 3 ? GAP : 1;
    }
}

static void shorten(struct text *cell, const struct page *page, const struct layout *layout,
                    size_t row)
{
    // Too deep a node says its depth instead of showing it.
    SCOPED(text) indented = {0};
    size_t depth = depth_of(page, layout, row);
    if (depth * page->step <= page->max_indent)
        text_repeat(&indented, ' ', depth * page->step);
    else
        text_format(&indented, "%*zu: ", (int)page->max_indent - 1, depth);
    size_t room = layout->width - MIN(indented.length, layout->width);
    const char *suffix =
        string_ends_with(text_string(cell), INLINE_MARK) ? INLINE_MARK : RECURSION_MARK;
    size_t mark = string_ends_with(text_string(cell), suffix) ? strlen(suffix) : 0;
    if (layout->column->kind == COLUMN_FUNCTION) {
        text_truncate(cell, cell->length - mark);
        mark = room >= 2 * mark ? mark : 0;
        shorten_function(cell, room - mark);
        text_append(cell, suffix, mark);
    } else if (layout->column->kind == COLUMN_PATH) {
        shorten_path(cell, room);
    } else {
        escape_cut(cell, room, room);
    }
    text_add(&indented, text_string(cell));
    text_truncate(cell, 0);
    text_add(cell, text_string(&indented));
}

static const char *style_of(const struct page *page, const struct layout *layout, size_t row)
{
    const struct value *value = table_cell(page->table, row, layout->index);
    if (layout->column->kind == COLUMN_METRIC) {
        double share = share_of(layout, value);
        return share >= 0.2 ? RED : share >= 0.05 ? YELLOW : share < 0.005 ? FAINT : NULL;
    }
    return layout->column->kind == COLUMN_FUNCTION && value->type == VALUE_TEXT &&
                   *value->text == '<'
               ? FAINT
               : NULL;
}

static void add_aligned(struct text *line, const struct page *page, const struct layout *layout,
                        const char *cell, const char *style)
{
    size_t padding = layout->width - MIN(escape_width(cell), layout->width);
    bool styled = style && page->colour;
    text_repeat(line, ' ', (layout > page->layouts ? GAP : 0) + (layout->is_text ? 0 : padding));
    text_format(line, "%s%s%s", styled ? style : "", cell, styled ? PLAIN : "");
    text_repeat(line, ' ', layout->is_text ? padding : 0);
}

static void write_line(FILE *stream, struct text *line)
{
    while (string_ends_with(text_string(line), " "))
        text_truncate(line, line->length - 1);
    fprintf(stream, "%s\n", text_string(line));
    text_truncate(line, 0);
}

void render_text(FILE *stream, const struct table *table, struct terminal terminal)
{
    SCOPED_FREE struct layout *layouts = NEW_ARRAY(struct layout, table->shown.count);
    struct page page = {
        .table = table, .layouts = layouts, .count = table->shown.count, .colour = terminal.colour};
    for (size_t i = 0; i < page.count; i++)
        layouts[i] = (struct layout){.index = table->shown.items[i],
                                     .column = &table->columns.items[table->shown.items[i]]};
    measure(&page);
    fit(&page, terminal.width);
    choose_indentation(&page);

    SCOPED(text) line = {0};
    SCOPED(text) cell = {0};
    for (const struct layout *layout = layouts; layout < layouts + page.count; layout++) {
        text_truncate(&cell, 0);
        text_append(&cell, layout->column->name, MIN(strlen(layout->column->name), layout->width));
        add_aligned(&line, &page, layout, text_string(&cell), BOLD);
    }
    write_line(stream, &line);
    for (size_t row = 0; row < table_rows(table); row++) {
        for (const struct layout *layout = layouts; layout < layouts + page.count; layout++) {
            format_cell(&cell, &page, layout, row);
            if (layout->is_text)
                shorten(&cell, &page, layout, row);
            add_aligned(&line, &page, layout, text_string(&cell), style_of(&page, layout, row));
        }
        write_line(stream, &line);
    }
    if (table->rows_left_out) {
        text_format(&line, "(%zu more row%s; -n 0 shows all)", table->rows_left_out,
                    string_plural(table->rows_left_out));
        render_paragraph(stream, line.chars, terminal.width, 0);
    }
    if (table->legend) {
        text_truncate(&line, 0);
        escape_printable(&line, table->legend);
        render_paragraph(stream, line.chars, terminal.width, 0);
    }
}

void render_paragraph(FILE *stream, const char *sentence, size_t width, size_t indent)
{
    SCOPED(text) line = {0};
    for (const char *at = sentence; *at;) {
        size_t spaces = strspn(at, " "), length = spaces + strcspn(at + spaces, " ");
        size_t before = line.length;
        text_append(&line, at, length);
        if (before > indent && escape_width(line.chars) > width) {
            text_truncate(&line, before);
            write_line(stream, &line);
            text_repeat(&line, ' ', indent);
            text_append(&line, at + spaces, length - spaces);
        }
        at += length;
    }
    write_line(stream, &line);
}
