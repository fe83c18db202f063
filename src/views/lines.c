#include "views/view.h"

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED_FREE uint32_t *keys = calltree_line_keys(profile);
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, profile->sites.count);
    view_offer_spreads(context, &tree, NULL, profile->sites.count);

    view_add_source_columns(table, false);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    struct metric_columns metric = view_add_metric_columns(context);
    view_add_qualifier_column(table);
    uint64_t in_code = 0, without_line = 0;
    for (uint32_t key = 0; key < profile->sites.count; key++) {
        if (!weights_any(&sums, key))
            continue;
        const struct site *site = &profile->sites.items[key];
        view_add_source_cells(table, site->source);
        view_add_function_cells(context, site->function);
        view_add_metric_cells(table, &sums, key);
        view_add_qualifier_cell(context, site->function);
        uint64_t self =
            key < SPECIAL_SITES ? 0 : sums.self[key * sums.metric_count + context->metric];
        in_code += self;
        without_line += site->source.file ? 0 : self;
    }
    if (without_line > in_code / 4)
        *VECTOR_ADD(&table->warnings) = arena_format(
            &table->arena, "%.0f%% of the time is in code without line information; %s",
            100.0 * (double)without_line / (double)in_code,
            profile->facts.imported ? "the imported file has none for it"
                                    : "compile with -g, or install its debug package");
    table_sort(table, metric.self);
    return NULL;
}

const struct view view_lines = {"lines", "time on each source line",
                                NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED, build};
