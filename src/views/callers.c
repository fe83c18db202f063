#include "views/subject.h"

// A caller's row has the subject's weight when called from it, and a callee's row the callee's
// weight when called from the subject.
enum relation {
    CALLER,
    SELF,
    CALLEE
};

static uint32_t group_of(const struct calltree *tree, const bool *chosen, uint32_t index,
                         enum relation relation)
{
    const struct call *call = &tree->calls.items[index];
    uint32_t caller = tree->calls.items[call->parent].key;
    if (relation == CALLEE)
        return caller != NONE && chosen[caller] ? call->key : NONE;
    return !chosen[call->key] ? NONE : relation == CALLER ? caller : call->key;
}

static void add_columns(const struct view_context *context)
{
    table_add_column(context->table, "relation", COLUMN_PLAIN);
    view_add_function_columns(context->table);
    context->table->weight_column = view_add_metric_columns(context).total;
    view_add_qualifier_column(context->table);
}

static void add_relation(const struct view_context *context, const struct calltree *tree,
                         const bool *chosen, enum relation relation)
{
    static const char *const names[] = {"caller", "self", "callee"};
    SCOPED_FREE uint32_t *groups = NEW_ARRAY(uint32_t, tree->calls.count);
    for (uint32_t call = 1; call < tree->calls.count; call++)
        groups[call] = group_of(tree, chosen, call, relation);
    SCOPED(weights) sums = calltree_sum(tree, groups, context->profile->functions.count);

    // Each relation is sorted by itself.
    SCOPED(table) part = table_create(names[relation]);
    part.metrics = context->table->metrics;
    struct view_context in_part = *context;
    in_part.table = &part;
    add_columns(&in_part);
    for (uint32_t function = 0; function < context->profile->functions.count; function++) {
        if (weights_any(&sums, function)) {
            table_add(&part, value_text(names[relation]));
            view_add_function_cells(&in_part, function);
            view_add_metric_cells(&part, &sums, function);
            view_add_qualifier_cell(&in_part, function);
        }
    }
    table_sort(&part, part.weight_column);
    VECTOR_EACH(cell, &part.cells)
        table_add(context->table, *cell);
}

static struct error *build(const struct view_context *context)
{
    size_t function_count = context->profile->functions.count;
    SCOPED(calltree) tree = calltree_by_function(context->profile);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, function_count);
    SCOPED_FREE bool *chosen = NEW_ARRAY(bool, function_count);
    TRY(subject_choose(context, &sums, chosen));
    add_columns(context);
    for (enum relation relation = CALLER; relation <= CALLEE; relation++)
        add_relation(context, &tree, chosen, relation);
    return NULL;
}

const struct view view_callers = {"callers", "who calls one --function, and what it calls",
                                  NAMING_FUNCTIONS | NAMING_INLINED | NAMING_KERNEL, build};
