#include "views/view.h"

static void add_rows(const struct view_context *context, const struct calltree *tree)
{
    struct table *table = context->table;
    size_t depth = 0;
    for (uint32_t index = 0; (index = calltree_next(tree, index, &depth));) {
        if (!weights_any(&tree->weights, index))
            continue;
        const struct call *call = &tree->calls.items[index];
        const struct function *function = &context->profile->functions.items[call->key];
        table_add(table, value_integer(depth));
        table_add(table, value_text("call"));
        table_add(table,
                  value_text(call->recursive
                                 ? arena_format(&table->arena, "%s" RECURSION_MARK, function->name)
                                 : function->name));
        table_add(table, value_text(profile_module_name(context->profile, function->module)));
        view_add_source_cells(table, function->source);
        view_add_metric_cells(table, &tree->weights, index);
        view_add_qualifier_cell(context, call->key);
    }
}

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    table->depth_column = table->columns.count;
    table_add_column(table, "depth", COLUMN_PLAIN)->optional = true;
    table_add_column(table, "kind", COLUMN_PLAIN)->optional = true;
    view_add_function_columns(table);
    view_add_source_columns(table, true);
    table->weight_column = view_add_metric_columns(context).total;
    view_add_qualifier_column(table);

    SCOPED(calltree) tree = calltree_by_function(context->profile, context->query->for_people);
    if (context->query->bottom_up) {
        size_t cut_depth, limit = context->query->limit;
        SCOPED(calltree) inverted = calltree_invert(&tree, &cut_depth);
        add_rows(context, &inverted);
        if (cut_depth && (!limit || limit > cut_depth))
            *VECTOR_ADD(&table->warnings) = arena_format(
                &table->arena,
                "the bottom-up tree is too large, and ends after %zu levels; its times are right, "
                "and the tree from the top has every frame",
                cut_depth);
    } else {
        add_rows(context, &tree);
    }
    table_sort(table, table->weight_column);
    return NULL;
}

const struct view view_tree = {"tree", "the call tree, from the first frame down or --bottom-up",
                               NAMING_LINES, build};
