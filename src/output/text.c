// The renderer for people: aligned, with percentages, and no wider than the terminal.
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/sys.h"
#include "output/escape.h"
#include "output/render.h"
#include "output/shorten.h"

#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define FAINT "\033[2m"
#define PLAIN "\033[0m"

enum {
    GAP = 2,
    MIN_WIDTH = 6,
    NAME_PRIORITY = 3, // functions and paths are cut only when this much wider than other text
    MIN_NAME_IN_TREE = 24,
    MARK_WIDTH = 3,
};

static const double HOT = 0.2, WARM = 0.05;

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
    size_t margin;           // left of the columns, for marks and for the places of quotations
    size_t width;
    bool colour;
    bool is_crowded; // with statistics, changes or further metrics
};

static void add_figure(struct text *out, double figure)
{
    double size = fabs(figure);
    if (size >= 1e15 || (size > 0 && size < 1e-3))
        text_format(out, "%.2e", figure);
    else
        text_format(out, "%.*f", size >= 100 || size == 0 ? 0 : 2 - (int)floor(log10(size)),
                    figure);
}

void render_for_people(struct text *out, const struct value *value)
{
    switch (value->type) {
    case VALUE_NULL:
    case VALUE_NO_WIDTH:
        text_add(out, "-");
        break;
    case VALUE_TEXT:
        escape_printable(out, value->text);
        break;
    case VALUE_INTEGER:
        text_format(out, "%" PRIu64, value->integer);
        break;
    case VALUE_WIDTH:
        if (value->integer)
            text_format(out, "%" PRIu64 "-bit", value->integer);
        else
            text_add(out, "scalar");
        break;
    case VALUE_TIME:
    case VALUE_TIME_CHANGE:
        text_format(out, "%.3f s", value_as_number(value));
        break;
    case VALUE_PRECISE_TIME:
        text_format(out, "%.9f s", value_as_number(value));
        break;
    case VALUE_AMOUNT:
        text_format(out, "%.*f", fabs(value->share) < 100 && value->share != floor(value->share),
                    value->share);
        break;
    case VALUE_REAL:
        text_format(out, "%.1f", value->share);
        break;
    case VALUE_FIGURE:
        add_figure(out, value->share);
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

static double weight_of(const struct value *value)
{
    return value->type == VALUE_AMOUNT ? value->share : (double)value->integer;
}

static double share_of(const struct layout *layout, const struct value *value)
{
    return layout->column->whole ? weight_of(value) / (double)layout->column->whole : 0;
}

static const char *heading_of(const struct layout *layout)
{
    return layout->column->label ? layout->column->label : layout->column->name;
}

static size_t depth_of(const struct page *page, const struct layout *layout, size_t row)
{
    bool is_nested =
        page->table->depth_column != NO_COLUMN && layout->column->kind == COLUMN_FUNCTION;
    return is_nested ? table_cell(page->table, row, page->table->depth_column)->integer : 0;
}

static void add_compactly(struct text *out, const struct value *value)
{
    if (value->type == VALUE_TIME || value->type == VALUE_TIME_CHANGE)
        text_format(out, "%.3fs", value_as_number(value));
    else
        render_for_people(out, value);
}

static void add_change(struct text *out, const struct value *change)
{
    double number = value_as_number(change);
    text_add(out, number > 0 ? "+" : number == 0 ? "." : "");
    if (number != 0)
        add_compactly(out, change);
    text_add(out, change->item ? "*" : " ");
}

static void add_ratio(struct text *out, const struct value *ratio)
{
    double base = value_as_number(ratio - 2), change = value_as_number(ratio - 1);
    if (ratio->type == VALUE_NULL)
        text_add(out, base != 0 ? "-" : change != 0 && !isnan(change) ? "new" : ".");
    else if (ratio->share == 0)
        text_add(out, "gone");
    else
        text_format(out, fabs(ratio->share) < 100 ? "%.2fx" : "%.0fx", ratio->share);
}

static void format_cell(struct text *out, const struct page *page, const struct layout *layout,
                        size_t row)
{
    const struct value *value = table_cell(page->table, row, layout->index);
    text_truncate(out, 0);
    if (layout->column->sparse && value->type == VALUE_NULL)
        return;
    enum column_kind kind = layout->column->kind;
    if (kind == COLUMN_CHANGE) {
        add_change(out, value);
    } else if (kind == COLUMN_RATIO) {
        add_ratio(out, value);
    } else if (kind != COLUMN_METRIC && kind != COLUMN_BESIDE) {
        render_for_people(out, value);
    } else if (value_as_number(value) == 0) {
        text_add(out, ".");
    } else {
        add_compactly(out, value);
        if (kind == COLUMN_METRIC && value->type != VALUE_NULL)
            text_format(out, " %5.1f%%", 100 * share_of(layout, value));
    }
}

static void measure(struct page *page)
{
    SCOPED(text) cell = {0};
    for (struct layout *layout = page->layouts; layout < page->layouts + page->count; layout++) {
        layout->width = strlen(heading_of(layout));
        for (size_t row = 0; row < table_rows(page->table); row++) {
            format_cell(&cell, page, layout, row);
            layout->width = MAX(layout->width, escape_width(text_string(&cell)) +
                                                   GAP * depth_of(page, layout, row));
            layout->is_text |= table_cell(page->table, row, layout->index)->type == VALUE_TEXT;
        }
    }
}

// Where the last two columns start, which a quotation fills.
static size_t quotation_start(const struct page *page)
{
    size_t start = page->margin;
    for (size_t i = 0; i + 2 < page->count; i++)
        start += page->layouts[i].width + GAP;
    return start;
}

static void measure_quotations(struct page *page)
{
    SCOPED(text) text = {0};
    VECTOR_EACH(note, &page->table->notes) {
        if (note->kind != NOTE_QUOTATION)
            continue;
        text_truncate(&text, 0);
        escape_printable(&text, note->place);
        size_t label = escape_width(text_string(&text)) + GAP +
                       (note->function ? strlen(" in ") + strlen(note->function) : 0);
        label = MIN(label, page->width / 3);
        page->margin += label - MIN(label, quotation_start(page));
        text_truncate(&text, 0);
        escape_printable(&text, note->cells[1]);
        struct layout *last = &page->layouts[page->count - 1];
        last->width = MAX(last->width, escape_width(text_string(&text)));
    }
}

// The width below which a column stops telling its rows apart.
static size_t useful_width(const struct page *page, const struct layout *layout)
{
    // Beside many numbers, some of which can be worked out from the rest, names are worth more.
    size_t name = !page->is_crowded ? 16 : page->table->depth_column == NO_COLUMN ? 20 : 36;
    switch (layout->column->kind) {
    case COLUMN_PATH:
        return MIN(layout->width, 14);
    case COLUMN_FUNCTION:
        return MIN(layout->width, name);
    case COLUMN_CODE:
        return MIN(layout->width, 64);
    default:
        return layout->width;
    }
}

// Leaves out expendable columns, from the right, until the rest are of use. Lists their names.
static void make_room(struct page *page, struct text *names)
{
    size_t needed = page->margin + GAP * (page->count - 1);
    for (size_t i = 0; i < page->count; i++)
        needed += useful_width(page, &page->layouts[i]);
    for (enum worth worth = WORTH_LITTLE; worth < WORTHS; worth++) {
        for (size_t i = page->count; i-- && needed > page->width;) {
            struct layout *layout = &page->layouts[i];
            if (!layout->column->expendable || layout->column->worth != worth)
                continue;
            text_add_listed(names, layout->column->name);
            needed -= useful_width(page, layout) + GAP;
            memmove(layout, layout + 1, (--page->count - i) * sizeof *layout);
        }
    }
}

// Narrows the text columns, widest first. Where that is not enough, the terminal wraps.
static void fit(struct page *page)
{
    size_t width = page->width, total = page->margin + GAP * (page->count - 1);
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
            if (layout->is_text && layout->column->kind != COLUMN_RIGID &&
                layout->width > MIN_WIDTH && weighted > most) {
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
    bool is_loop = depth && string_starts_with(text_string(cell), LOOP_LABEL);
    if (layout->column->kind == COLUMN_FUNCTION && !is_loop) {
        text_truncate(cell, cell->length - mark);
        mark = room >= 2 * mark ? mark : 0;
        shorten_function(cell, room - mark);
        text_append(cell, suffix, mark);
    } else if (layout->column->kind == COLUMN_PATH) {
        shorten_path(cell, room);
    } else if (layout->column->kind == COLUMN_CODE) {
        shorten_code(cell, room);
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
        return share >= HOT ? RED : share >= WARM ? YELLOW : share < 0.005 ? FAINT : NULL;
    }
    if (layout->column->kind == COLUMN_CHANGE)
        return !value->item ? FAINT : value_as_number(value) > 0 ? RED : GREEN;
    if (value->type == VALUE_WIDTH && !value->integer)
        return YELLOW;
    return layout->column->kind == COLUMN_FUNCTION && value->type == VALUE_TEXT &&
                   *value->text == '<'
               ? FAINT
               : NULL;
}

static void add_styled(struct text *line, const struct page *page, const char *text,
                       const char *style)
{
    bool styled = style && page->colour && *text;
    text_format(line, "%s%s%s", styled ? style : "", text, styled ? PLAIN : "");
}

static void add_aligned(struct text *line, const struct page *page, const struct layout *layout,
                        const char *cell, const char *style)
{
    size_t padding = layout->width - MIN(escape_width(cell), layout->width);
    text_repeat(line, ' ', (layout > page->layouts ? GAP : 0) + (layout->is_text ? 0 : padding));
    add_styled(line, page, cell, style);
    text_repeat(line, ' ', layout->is_text ? padding : 0);
}

static void add_margin(struct text *line, const struct page *page, size_t row)
{
    const struct table *table = page->table;
    double share = table->heat.whole ? weight_of(table_cell(table, row, table->heat.column)) /
                                           (double)table->heat.whole
                                     : 0;
    const char *mark = share >= HOT ? "**" : share >= WARM ? "*" : "";
    add_styled(line, page, mark, share >= HOT ? RED : YELLOW);
    text_repeat(line, ' ', page->margin - strlen(mark));
}

static void add_heading(struct text *line, const struct page *page, const struct note *note)
{
    SCOPED(text) function = {0};
    SCOPED(text) place = {0};
    size_t room = page->width - strlen(" in ");
    escape_printable(&function, note->function);
    escape_printable(&place, note->place);
    shorten_function(&function, room - MIN(escape_width(text_string(&place)), room / 3));
    shorten_path(&place, room - escape_width(text_string(&function)));
    text_format(&function, " in %s", text_string(&place));
    text_add(line, note->row ? "\n" : "");
    add_styled(line, page, text_string(&function), BOLD);
}

static void add_quotation(struct text *line, const struct page *page, const struct note *note)
{
    SCOPED(text) label = {0};
    SCOPED(text) text = {0};
    size_t room = quotation_start(page) - GAP;
    escape_printable(&label, note->place);
    escape_cut(&label, room, 0);
    size_t taken = escape_width(text_string(&label)) + strlen(" in ");
    if (note->function && taken + MIN_WIDTH <= room) {
        escape_printable(&text, note->function);
        shorten_function(&text, room - taken);
        text_format(&label, " in %s", text_string(&text));
    }
    add_styled(line, page, text_string(&label), CYAN);
    text_repeat(line, ' ', room - escape_width(text_string(&label)));
    for (size_t i = 0; i < COUNT_OF(note->cells); i++) {
        const struct layout *layout = &page->layouts[page->count - COUNT_OF(note->cells) + i];
        text_truncate(&text, 0);
        escape_printable(&text, note->cells[i]);
        escape_cut(&text, layout->width, layout->width);
        add_aligned(line, page, layout, text_string(&text), i ? CYAN : NULL);
    }
}

static void add_note(struct text *line, const struct page *page, const struct note *note)
{
    if (note->kind == NOTE_HEADING)
        add_heading(line, page, note);
    else if (note->kind == NOTE_QUOTATION)
        add_quotation(line, page, note);
    else
        text_add(line, "...");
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
    struct page page = {.table = table,
                        .layouts = layouts,
                        .count = table->shown.count,
                        .margin = table->heat.whole ? MARK_WIDTH : 0,
                        .width = terminal.width,
                        .colour = terminal.colour};
    for (size_t i = 0; i < page.count; i++)
        layouts[i] = (struct layout){.index = table->shown.items[i],
                                     .column = &table->columns.items[table->shown.items[i]]};
    for (size_t i = 0; i < page.count; i++)
        page.is_crowded |=
            layouts[i].column->follows != 0 ||
            (layouts[i].column->kind == COLUMN_METRIC && layouts[i].column->expendable);
    measure(&page);
    SCOPED(text) hidden = {0};
    make_room(&page, &hidden);
    measure_quotations(&page);
    fit(&page);
    choose_indentation(&page);

    SCOPED(text) line = {0};
    SCOPED(text) cell = {0};
    if (table->title) {
        escape_printable(&cell, table->title);
        render_paragraph(stream, cell.chars, terminal.width, 0);
        write_line(stream, &line);
    }
    text_repeat(&line, ' ', page.margin);
    for (const struct layout *layout = layouts; layout < layouts + page.count; layout++) {
        text_truncate(&cell, 0);
        text_append(&cell, heading_of(layout), MIN(strlen(heading_of(layout)), layout->width));
        add_aligned(&line, &page, layout, text_string(&cell), BOLD);
    }
    write_line(stream, &line);
    for (size_t row = 0, note = 0; row < table_rows(table); row++) {
        for (; note < table->notes.count && table->notes.items[note].row == row; note++) {
            add_note(&line, &page, &table->notes.items[note]);
            write_line(stream, &line);
        }
        add_margin(&line, &page, row);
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
    if (hidden.length) {
        text_truncate(&line, 0);
        text_format(&line, "(no room for %s; see --columns)", hidden.chars);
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
        if (string_starts_with(at + length, " s") && strchr(" ,;.", at[length + 2])) // of seconds
            length += 1 + strcspn(at + length + 1, " ");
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
