#include "views/counts.h"

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    // A loop's self time is all that is spent in its own instructions, inlined ones too.
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (uint32_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        keys[i] = site->kind == SITE_LOOP ? site->loop : NONE - 1 - site->kind;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    SCOPED_FREE uint32_t *groups = NEW_ARRAY(uint32_t, tree.calls.count);
    groups[0] = NONE;
    for (size_t i = 1; i < tree.calls.count; i++) {
        const struct call *call = &tree.calls.items[i];
        groups[i] = call->key < profile->loops.count      ? call->key
                    : call->key == NONE - 1 - SITE_INLINE ? groups[call->parent]
                                                          : NONE;
    }
    SCOPED(weights) sums = calltree_sum(&tree, groups, profile->loops.count);
    view_offer_spreads(context, &tree, groups, profile->loops.count);

    view_add_source_columns(table, false);
    table_add_column(table, "depth", COLUMN_PLAIN);
    counts_add_columns(table);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    table_add_column(table, "address", table->has_architectures ? COLUMN_RIGID : COLUMN_PLAIN)
        ->optional = table->metrics;
    table_add_column(table, "irreducible", COLUMN_PLAIN)->optional = true;
    struct metric_columns metric = view_add_metric_columns(context);
    view_add_qualifier_column(table);
    VECTOR_RESERVE(&table->cells, profile->loops.count * table->columns.count);
    for (size_t i = 0; i < profile->loops.count; i++) {
        const struct code_loop *loop = &profile->loops.items[i];
        if (!weights_any(&sums, i))
            continue;
        view_add_loop_source_cells(context, (uint32_t)i);
        table_add(table, value_integer(loop->depth));
        counts_add_cells(table, &loop->arithmetic);
        view_add_function_cells(context, loop->function);
        view_add_address_cell(table, loop->address);
        table_add(table, value_number(VALUE_BOOLEAN, loop->is_irreducible));
        view_add_metric_cells(table, &sums, i);
        view_add_qualifier_cell(context, loop->function);
    }
    counts_explain(table, "loop", metric);
    if (table->metrics) {
        table->columns.items[metric.total].expendable = true;
        table_sort(table, metric.self);
    }
    return NULL;
}

const struct view view_loops = {"loops", "time in each loop, and whether it is vectorized",
                                NAMING_FUNCTIONS | NAMING_INLINED | NAMING_LOOPS, build};
