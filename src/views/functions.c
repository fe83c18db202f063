#include "views/view.h"

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    SCOPED(calltree) tree = calltree_by_function(profile);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, profile->functions.count);
    view_offer_spreads(context, &tree, NULL, profile->functions.count);
    view_add_function_columns(context->table);
    struct metric_columns metric = view_add_metric_columns(context);
    view_add_qualifier_column(context->table);
    for (uint32_t function = 0; function < profile->functions.count; function++) {
        if (weights_any(&sums, function)) {
            view_add_function_cells(context, function);
            view_add_metric_cells(context->table, &sums, function);
            view_add_qualifier_cell(context, function);
        }
    }
    if (context->table->metrics)
        table_sort(context->table, metric.self);
    return NULL;
}

const struct view view_functions = {"functions",
                                    "time in each function, alone and with its callees",
                                    NAMING_FUNCTIONS | NAMING_INLINED | NAMING_KERNEL, build};
