#include "views/rank_facts.h"

#include "profile/ranks.h"
#include "views/moments.h"

enum {
    NAME,
    VALUE,
    FACT_COLUMNS
};

// NULL if the ranks have no such fact.
static const struct value *find_first(const struct table *each, size_t per_rank, const char *name)
{
    for (size_t row = 0; row < per_rank; row++)
        if (strcmp(table_cell(each, row, NAME)->text, name) == 0)
            return table_cell(each, row, VALUE);
    return NULL;
}

static void add_statistics(struct table *table, const struct table *each, size_t per_rank,
                           const char *name)
{
    struct moments moments = {0};
    enum value_type type = VALUE_NULL;
    for (const struct value *cell = find_first(each, per_rank, name);
         cell && cell < each->cells.items + each->cells.count; cell += per_rank * FACT_COLUMNS) {
        moments_include(&moments, value_as_number(cell), 1);
        type = cell->type ? cell->type : type;
    }
    moments_add_cells(&moments, table, type);
}

static void fill(const struct view_context *context, const struct table *whole,
                 const struct table *each, const struct rank_list *ranks)
{
    struct table *table = context->table;
    const struct table *rows = context->query->by ? each : whole;
    size_t per_rank = table_rows(each) / ranks->numbers.count;
    for (size_t i = 0; i < rows->columns.count; i++)
        *VECTOR_ADD(&table->columns) = whole->columns.items[i];
    if (context->query->by)
        table_add_column(table, "rank", COLUMN_RIGID)->leads = true;
    if (context->query->with_stats)
        moments_add_columns(table, VALUE, true);
    for (size_t row = 0; row < table_rows(rows); row++) {
        for (size_t i = 0; i < rows->columns.count; i++)
            table_add(table, *table_cell(rows, row, i));
        if (context->query->by)
            table_add(table, value_integer(ranks->numbers.items[row / per_rank]));
        if (context->query->with_stats)
            add_statistics(table, each, per_rank, table_cell(rows, row, NAME)->text);
    }
}

struct error *rank_facts_split(const struct view_context *context, const void *facts,
                               rank_facts_adder *add)
{
    struct table *table = context->table;
    if (!context->query->by && !context->query->with_stats)
        return NULL;
    SCOPED(rank_list) ranks = ranks_list(context->profile);
    if (!ranks.numbers.count)
        return error_usage("%s means nothing in '%s' without ranks; use it with 'functions' or "
                           "'tree', or see 'threads'",
                           context->query->by ? "--by" : "--stats", table->view);
    SCOPED(table) each = table_create(table->view);
    table_add_column(&each, "name", COLUMN_RIGID);
    table_add_column(&each, "value", COLUMN_RIGID);
    VECTOR_EACH(rank, &ranks.numbers)
        add(facts, *rank, &each);
    SCOPED(table) whole = table_create(table->view);
    whole.columns = table->columns;
    whole.cells = table->cells;
    memset(&table->columns, 0, sizeof table->columns);
    memset(&table->cells, 0, sizeof table->cells);
    fill(context, &whole, &each, &ranks);
    arena_adopt(&table->arena, &each.arena);
    return NULL;
}
