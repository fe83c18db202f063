#include "views/view.h"

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    // Time that is in no module keeps its own rows, so that the rows add up to the whole.
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (uint32_t site = 0; site < profile->sites.count; site++)
        keys[site] =
            site < SPECIAL_SITES ? site : SPECIAL_SITES + profile->sites.items[site].module;
    size_t key_count = SPECIAL_SITES + profile->modules.count;
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, key_count);
    view_offer_spreads(context, &tree, NULL, key_count);

    table_add_column(table, "module", COLUMN_PLAIN);
    table_add_column(table, "path", COLUMN_PATH)->optional = true;
    struct metric_columns metric = view_add_metric_columns(context);
    for (uint32_t key = 0; key < key_count; key++) {
        if (!weights_any(&sums, key))
            continue;
        const struct module *module =
            key < SPECIAL_SITES ? NULL : &profile->modules.items[key - SPECIAL_SITES];
        table_add(table,
                  module ? (struct value){VALUE_TEXT, key - SPECIAL_SITES + 1, .text = module->name}
                         : value_text(profile->functions.items[key].name));
        table_add(table, value_text(module && *module->name != '[' ? module->path : NULL));
        view_add_metric_cells(table, &sums, key);
    }
    table_sort(table, metric.self);
    return NULL;
}

const struct view view_modules = {"modules", "time in each executable and library", NAMING_KERNEL,
                                  build};
