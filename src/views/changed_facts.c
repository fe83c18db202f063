// The comparison of a view like `summary`, whose rows are each a name and a value.
#include <math.h>

#include "base/text.h"
#include "views/changes.h"

enum {
    NAME,
    VALUE
};

// Of the first run from `run` on, and before `end`, that knows it.
static struct value first_value(const struct lineup *lineup, uint32_t entry, size_t run, size_t end)
{
    for (; run < end; run++) {
        const struct value *cell = lineup_cell(lineup, entry, run, VALUE);
        if (cell && cell->type != VALUE_NULL)
            return *cell;
    }
    return value_text(NULL);
}

static struct verdict judge(const struct comparison *comparison, const struct lineup *lineup,
                            uint32_t entry, const char *name)
{
    struct verdict verdict;
    enum value_type type;
    struct error *no_metric = comparison_total(comparison, name, &verdict, &type);
    error_destroy(no_metric);
    if (!no_metric)
        return verdict;
    if (strcmp(name, "experiments") == 0)
        return (struct verdict){(double)comparison->sides.current,
                                (double)(lineup->count - comparison->sides.current), NAN};
    // These are only listed when they are above 0.
    bool is_sparse = string_starts_with(name, "partial_") || strcmp(name, "completed_later") == 0;
    SCOPED_FREE double *numbers = NEW_ARRAY(double, lineup->count);
    for (size_t run = 0; run < lineup->count; run++) {
        const struct value *cell = lineup_cell(lineup, entry, run, VALUE);
        numbers[run] = cell ? value_as_number(cell) : is_sparse ? 0 : NAN;
    }
    return significance_untested(comparison->sides, numbers, 1);
}

static void add_row(const struct comparison *comparison, const struct lineup *lineup,
                    uint32_t entry, struct table *table)
{
    struct value name = *lineup_cell(lineup, entry, lineup->entries.items[entry].model.run, NAME),
                 any = first_value(lineup, entry, 0, lineup->count);
    table_add(table, name);
    if (isnan(value_as_number(&any)) || strcmp(name.text, "exit_status") == 0 ||
        strcmp(name.text, "signal") == 0) {
        table_add(table, first_value(lineup, entry, 0, comparison->sides.current));
        table_add(table, first_value(lineup, entry, comparison->sides.current, lineup->count));
        while (table->cells.count % table->columns.count)
            table_add(table, value_text(NULL));
        return;
    }
    struct verdict verdict = judge(comparison, lineup, entry, name.text);
    table_add(table, measures_value_like(any.type, verdict.now));
    changes_add_cells(table, any.type, &verdict);
    table_add(table, changes_significant(&verdict));
}

void changes_add_facts(const struct comparison *comparison, const struct lineup *lineup,
                       struct table *table)
{
    table->columns.items[NAME].kind = COLUMN_RIGID;
    struct column *added = changes_add_columns(table, VALUE);
    added[0].kind = COLUMN_PLAIN;
    added[1].sparse = added[2].sparse = true;
    table_add_column(table, "significant", COLUMN_COUNT)->optional = true;
    for (uint32_t entry = 0; (entry = lineup_next(lineup, entry));)
        add_row(comparison, lineup, entry, table);
}
