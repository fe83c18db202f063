#include "views/table.h"

#include <math.h>

#include "base/choices.h"
#include "base/sys.h"
#include "base/text.h"

double value_as_number(const struct value *value)
{
    switch (value->type) {
    case VALUE_INTEGER:
        return (double)value->integer;
    case VALUE_TIME:
        return (double)value->integer / NS_PER_SECOND;
    case VALUE_TIME_CHANGE:
    case VALUE_PRECISE_TIME:
        return (double)(int64_t)value->integer / NS_PER_SECOND;
    case VALUE_SHARE:
    case VALUE_REAL:
    case VALUE_FIGURE:
    case VALUE_AMOUNT:
        return value->share;
    default:
        return NAN;
    }
}

struct table table_create(const char *view)
{
    return (struct table){.view = view,
                          .depth_column = NO_COLUMN,
                          .weight_column = NO_COLUMN,
                          .sorted_column = NO_COLUMN};
}

struct table table_create_like(const struct table *model)
{
    struct table table = {.view = model->view,
                          .depth_column = model->depth_column,
                          .weight_column = model->weight_column,
                          .sorted_column = model->sorted_column,
                          .heat = model->heat,
                          .metrics = model->metrics,
                          .legend = model->legend};
    VECTOR_EACH(column, &model->columns)
        *VECTOR_ADD(&table.columns) = *column;
    return table;
}

struct column *table_add_column(struct table *table, const char *name, enum column_kind kind)
{
    struct column *column = VECTOR_ADD(&table->columns);
    *column = (struct column){.name = name, .kind = kind};
    return column;
}

void table_add(struct table *table, struct value value)
{
    *VECTOR_ADD(&table->cells) = value;
}

struct note *table_add_note(struct table *table, enum note_kind kind)
{
    struct note *note = VECTOR_ADD(&table->notes);
    *note = (struct note){table_rows(table), kind};
    return note;
}

void table_warn(struct table *table, const char *warning)
{
    if (!warning)
        return;
    VECTOR_EACH(given, &table->warnings)
        if (strcmp(*given, warning) == 0)
            return;
    *VECTOR_ADD(&table->warnings) = arena_string(&table->arena, warning);
}

size_t table_rows(const struct table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

const struct value *table_cell(const struct table *table, size_t row, size_t column)
{
    return &table->cells.items[row * table->columns.count + column];
}

bool table_row_is_spare(const struct table *table, size_t row)
{
    return table_cell(table, row, 0)->item == ROW_IS_SPARE;
}

struct error *table_find_column(const struct table *table, const char *name, size_t *column)
{
    SCOPED(choices) names = {0};
    VECTOR_EACH(each, &table->columns)
        if (!each->internal) // those come last
            choices_add(&names, each->name);
    return choices_pick(names.names.items, names.names.count, "column", name, column);
}

size_t table_column(const struct table *table, const char *name)
{
    VECTOR_EACH(column, &table->columns)
        if (strcmp(column->name, name) == 0)
            return (size_t)(column - table->columns.items);
    return NO_COLUMN;
}

static int compare_cells(const struct table *table, size_t row_a, size_t row_b, size_t column)
{
    const struct value *a = table_cell(table, row_a, column), *b = table_cell(table, row_b, column);
    if (a->type != b->type) // what is not known comes last
        return COMPARE(b->type, a->type);
    bool is_real = a->type == VALUE_SHARE || a->type == VALUE_REAL || a->type == VALUE_FIGURE ||
                   a->type == VALUE_AMOUNT;
    int order = a->type == VALUE_TEXT   ? strcmp(a->text, b->text)
                : is_real               ? COMPARE(a->share, b->share)
                : a->type == VALUE_NULL ? 0
                : a->type == VALUE_TIME_CHANGE || a->type == VALUE_PRECISE_TIME
                    ? COMPARE((int64_t)a->integer, (int64_t)b->integer)
                    : COMPARE(a->integer, b->integer);
    return table->columns.items[column].kind >= COLUMN_COUNT ? -order : order;
}

struct ordering {
    const struct table *table;
    size_t column;
    const size_t *parents; // each row's parent plus 1, or NULL to compare `column` alone
};

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct table *table = ordering->table;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = ordering->parents ? COMPARE(ordering->parents[a], ordering->parents[b]) : 0;
    if (!order)
        order = compare_cells(table, a, b, ordering->column);
    for (int metrics = 1; ordering->parents && metrics >= 0; metrics--)
        for (size_t column = 0; !order && column < table->columns.count; column++)
            if ((table->columns.items[column].kind == COLUMN_METRIC) == metrics)
                order = compare_cells(table, a, b, column);
    return order ? order : COMPARE(a, b);
}

static size_t *sorted_rows(struct ordering ordering)
{
    size_t count = table_rows(ordering.table), *rows = NEW_ARRAY(size_t, count);
    for (size_t row = 0; row < count; row++)
        rows[row] = row;
    qsort_r(rows, count, sizeof *rows, compare_rows, &ordering);
    return rows;
}

static void keep_rows(struct table *table, const size_t *rows, size_t count)
{
    size_t width = table->columns.count;
    struct value *cells = NEW_ARRAY(struct value, count * width);
    for (size_t i = 0; i < count; i++)
        memcpy(&cells[i * width], table_cell(table, rows[i], 0), width * sizeof *cells);
    VECTOR_FREE(&table->cells);
    table->cells.items = cells;
    table->cells.count = table->cells.capacity = count * width;
}

void table_sort(struct table *table, size_t column)
{
    table->sorted_column = column;
    size_t count = table_rows(table);
    SCOPED_FREE size_t *parents = NEW_ARRAY(size_t, count);
    SCOPED_FREE size_t *stack = NEW_ARRAY(size_t, count + 1);
    for (size_t row = 0; table->depth_column != NO_COLUMN && row < count; row++) {
        uint64_t depth = table_cell(table, row, table->depth_column)->integer;
        parents[row] = stack[depth];
        stack[depth + 1] = row + 1;
    }
    // Siblings are now side by side; a flat table is one family.
    SCOPED_FREE size_t *sorted = sorted_rows((struct ordering){table, column, parents});
    SCOPED_FREE size_t *next_child = NEW_ARRAY(size_t, count + 1);
    for (size_t i = count; i--;)
        next_child[parents[sorted[i]]] = i;
    SCOPED_FREE size_t *rows = NEW_ARRAY(size_t, count);
    for (size_t placed = 0, parent = 0; placed < count;) {
        size_t i = next_child[parent];
        if (i < count && parents[sorted[i]] == parent) {
            next_child[parent]++;
            rows[placed++] = sorted[i];
            parent = sorted[i] + 1;
        } else {
            parent = parents[parent - 1];
        }
    }
    keep_rows(table, rows, count);
}

static int by_position(const void *a, const void *b)
{
    return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

void table_limit(struct table *table, size_t rows)
{
    if (rows >= table_rows(table))
        return;
    table->rows_left_out = table_rows(table) - rows;
    if (table->weight_column == NO_COLUMN) {
        table->cells.count = rows * table->columns.count;
        return;
    }
    // A node is no heavier than its ancestors and comes after them, so it never stays without them.
    SCOPED_FREE size_t *heaviest =
        sorted_rows((struct ordering){table, table->weight_column, NULL});
    vector_sort(heaviest, rows, sizeof *heaviest, by_position);
    keep_rows(table, heaviest, rows);
}

void table_drop(struct table *table)
{
    arena_deinit(&table->arena);
    VECTOR_FREE(&table->columns);
    VECTOR_FREE(&table->cells);
    VECTOR_FREE(&table->shown);
    VECTOR_FREE(&table->notes);
    VECTOR_FREE(&table->warnings);
}
