// The renderers for programs: CSV and JSON.
#include <sys/param.h>

#include "base/parallel.h"
#include "base/sys.h"
#include "output/escape.h"
#include "output/render.h"

enum {
    ROWS_IN_BATCH = 512,
    BATCHES_IN_PAGE = 16
};

static void add_seconds(struct text *out, uint64_t nanoseconds)
{
    char fraction[sizeof ".123456789"] = ".";
    size_t length = 1;
    uint64_t rest = nanoseconds % NS_PER_SECOND;
    do {
        fraction[length++] = (char)('0' + rest * 10 / NS_PER_SECOND);
        rest = rest * 10 % NS_PER_SECOND;
    } while (rest);
    text_add_number(out, nanoseconds / NS_PER_SECOND);
    text_append(out, fraction, length);
}

static void add_value(struct text *out, const struct value *value, const char *null,
                      void (*escape)(struct text *, const char *))
{
    switch (value->type) {
    case VALUE_NULL:
        text_add(out, null);
        break;
    case VALUE_TEXT:
        escape(out, value->text);
        break;
    case VALUE_INTEGER:
    case VALUE_NO_WIDTH:
    case VALUE_WIDTH:
        text_add_number(out, value->integer);
        break;
    case VALUE_TIME:
        add_seconds(out, value->integer);
        break;
    case VALUE_TIME_CHANGE:
    case VALUE_PRECISE_TIME:
        text_add(out, (int64_t)value->integer < 0 ? "-" : "");
        add_seconds(out, (int64_t)value->integer < 0 ? -value->integer : value->integer);
        break;
    case VALUE_AMOUNT:
        text_format(out, "%.15g", value->share);
        break;
    case VALUE_SHARE:
    case VALUE_REAL:
    case VALUE_FIGURE:
        text_format(out, "%.9g", value->share);
        break;
    case VALUE_BOOLEAN:
        text_add(out, value->integer ? "true" : "false");
        break;
    }
}

void render_json_value(struct text *out, const struct value *value)
{
    add_value(out, value, "null", escape_json);
}

static void write_out(FILE *stream, struct text *text)
{
    fputs(text_string(text), stream);
    text_truncate(text, 0);
}

static void add_names(struct text *out, const struct table *table, const char *separator,
                      void (*escape)(struct text *, const char *))
{
    for (size_t i = 0; i < table->shown.count; i++) {
        text_add(out, i ? separator : "");
        escape(out, table->columns.items[table->shown.items[i]].name);
    }
}

// As many rows as the threads format at once, a batch each time.
struct csv_page {
    const struct table *table;
    size_t first;
    struct text batches[BATCHES_IN_PAGE];
};

static void format_batch(void *context, size_t index)
{
    struct csv_page *page = context;
    const struct table *table = page->table;
    struct text out = page->batches[index]; // its neighbours share a cache line
    size_t first = page->first + index * ROWS_IN_BATCH;
    for (size_t row = first; row < MIN(first + ROWS_IN_BATCH, table_rows(table)); row++) {
        size_t start = out.length;
        for (size_t i = 0; i < table->shown.count; i++) {
            text_add(&out, i ? "," : "");
            add_value(&out, table_cell(table, row, table->shown.items[i]), "", escape_csv);
        }
        text_add(&out, out.length > start ? "\n" : "\"\"\n"); // readers skip an empty line
    }
    page->batches[index] = out;
}

void render_csv(FILE *stream, const struct table *table)
{
    SCOPED(text) line = {0};
    add_names(&line, table, ",", escape_csv);
    text_add_char(&line, '\n');
    write_out(stream, &line);
    struct csv_page page = {table};
    for (size_t count; page.first < table_rows(table); page.first += count * ROWS_IN_BATCH) {
        count = MIN(howmany(table_rows(table) - page.first, ROWS_IN_BATCH), BATCHES_IN_PAGE);
        parallel_for(count, format_batch, &page);
        for (size_t i = 0; i < count; i++)
            write_out(stream, &page.batches[i]);
    }
    for (size_t i = 0; i < BATCHES_IN_PAGE; i++)
        text_drop(&page.batches[i]);
}

static bool is_zero_metric(const struct table *table, size_t row, size_t column)
{
    const struct value *value = table_cell(table, row, column);
    return table->columns.items[column].kind == COLUMN_METRIC && value->type && !value->integer;
}

// All but the closing brace.
static void write_members(FILE *stream, const struct table *table, bool omits_zeros)
{
    SCOPED(text) out = {0};
    text_add(&out, "{\"view\": ");
    escape_json(&out, table->view);
    text_add(&out, ",\n \"columns\": [");
    add_names(&out, table, ", ", escape_json);
    text_add(&out, "],\n \"rows\": [");
    SCOPED(text) keys = {0};
    SCOPED_FREE size_t *starts = NEW_ARRAY(size_t, table->shown.count + 1);
    for (size_t i = 0; i < table->shown.count; i++) {
        text_add(&keys, i ? ", " : "");
        escape_json(&keys, table->columns.items[table->shown.items[i]].name);
        text_add(&keys, ": ");
        starts[i + 1] = keys.length;
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        text_add(&out, row ? ",\n  {" : "\n  {");
        for (size_t i = 0; i < table->shown.count; i++) {
            if (omits_zeros && i && is_zero_metric(table, row, table->shown.items[i]))
                continue;
            text_append(&out, keys.chars + starts[i], starts[i + 1] - starts[i]);
            add_value(&out, table_cell(table, row, table->shown.items[i]), "null", escape_json);
        }
        text_add_char(&out, '}');
        write_out(stream, &out);
    }
    text_add(&out, "],\n \"warnings\": [");
    for (size_t i = 0; i < table->warnings.count; i++) {
        text_add(&out, i ? ",\n  " : "\n  ");
        escape_json(&out, table->warnings.items[i]);
    }
    text_add_char(&out, ']');
    write_out(stream, &out);
}

void render_json(FILE *stream, const struct table *table)
{
    write_members(stream, table, false);
    fputs("}\n", stream);
}

static const char *unit_of(const struct table *table, size_t column)
{
    static const char *const units[] = {
        [VALUE_TEXT] = "text",      [VALUE_INTEGER] = "count",    [VALUE_TIME] = "time",
        [VALUE_SHARE] = "share",    [VALUE_BOOLEAN] = "text",     [VALUE_REAL] = "figure",
        [VALUE_NO_WIDTH] = "label", [VALUE_WIDTH] = "label",      [VALUE_FIGURE] = "figure",
        [VALUE_AMOUNT] = "figure",  [VALUE_TIME_CHANGE] = "time", [VALUE_PRECISE_TIME] = "time"};
    for (size_t row = 0; row < table_rows(table); row++) {
        enum value_type type = table_cell(table, row, column)->type;
        if (type == VALUE_INTEGER && table->columns.items[column].kind < COLUMN_COUNT)
            return "label";
        if (type != VALUE_NULL)
            return units[type];
    }
    return "none";
}

void render_json_for_page(FILE *stream, const struct table *table, bool omits_zeros)
{
    write_members(stream, table, omits_zeros);
    SCOPED(text) units = {0};
    SCOPED(text) wholes = {0};
    VECTOR_EACH(shown, &table->shown) {
        const struct column *column = &table->columns.items[*shown];
        const char *unit = unit_of(table, *shown);
        text_add(&units, units.length ? ", " : "");
        escape_json(&units, column->name);
        text_format(&units, ": \"%s\"", unit);
        if (column->kind != COLUMN_METRIC)
            continue;
        text_add(&wholes, wholes.length ? ", " : "");
        escape_json(&wholes, column->name);
        text_add(&wholes, ": ");
        (strcmp(unit, "time") == 0 ? add_seconds : text_add_number)(&wholes, column->whole);
    }
    fprintf(stream, ",\n \"units\": {%s}, \"wholes\": {%s}, \"left_out\": %zu}",
            text_string(&units), text_string(&wholes), table->rows_left_out);
}
