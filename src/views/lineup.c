#include "views/lineup.h"

static uint32_t add_entry(struct lineup *lineup, uint32_t after)
{
    uint32_t entry = (uint32_t)lineup->entries.count;
    *VECTOR_ADD(&lineup->entries) = (struct lineup_entry){{NONE}};
    lineup->entries.items[entry].next = lineup->entries.items[after].next;
    lineup->entries.items[after].next = entry;
    for (size_t run = 0; run < lineup->count; run++)
        *VECTOR_ADD(&lineup->rows) = NONE;
    return entry;
}

struct lineup lineup_create(size_t count)
{
    struct lineup lineup = {count, NEW_ARRAY(struct table, count)};
    add_entry(&lineup, 0);
    return lineup;
}

// As are the lines of a listing that never ran.
static bool is_idle(const struct table *table, size_t row)
{
    bool has_metrics = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        if (table->columns.items[i].kind != COLUMN_METRIC)
            continue;
        if (value_as_number(table_cell(table, row, i)) > 0)
            return false;
        has_metrics = true;
    }
    return has_metrics;
}

void lineup_add(struct lineup *lineup, uint32_t run, const uint64_t *keys)
{
    const struct table *table = &lineup->tables[run];
    bool is_tree = table->depth_column != NO_COLUMN;
    SCOPED_FREE uint32_t *path = NEW_ARRAY(uint32_t, table_rows(table) + 1);
    for (uint32_t row = 0, last = 0; row < table_rows(table); row++) {
        size_t depth = is_tree ? table_cell(table, row, table->depth_column)->integer : 0;
        uint32_t entry = map_intern(&lineup->index, 0, keys[row], (uint32_t)lineup->entries.count);
        if (entry == lineup->entries.count)
            add_entry(lineup, is_tree && run ? path[depth] : last);
        last = path[depth + 1] = entry;
        lineup->rows.items[entry * lineup->count + run] = row;
        struct member *model = &lineup->entries.items[entry].model;
        if (model->run == NONE && !table_row_is_spare(table, row) && !(run && is_idle(table, row)))
            *model = (struct member){run, row};
    }
}

uint32_t lineup_next(const struct lineup *lineup, uint32_t entry)
{
    do
        entry = lineup->entries.items[entry].next;
    while (entry && lineup->entries.items[entry].model.run == NONE);
    return entry;
}

const struct value *lineup_cell(const struct lineup *lineup, uint32_t entry, size_t run,
                                size_t column)
{
    uint32_t row = lineup->rows.items[entry * lineup->count + run];
    return row == NONE ? NULL : table_cell(&lineup->tables[run], row, column);
}

void lineup_drop(struct lineup *lineup)
{
    for (size_t run = 0; run < lineup->count; run++)
        table_drop(&lineup->tables[run]);
    free(lineup->tables);
    VECTOR_FREE(&lineup->entries);
    VECTOR_FREE(&lineup->rows);
    map_drop(&lineup->index);
}
