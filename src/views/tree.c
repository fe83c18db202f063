#include <inttypes.h>

#include "base/text.h"
#include "profile/kernel.h"
#include "views/view.h"

static const char *label_for_people(const struct view_context *context, const struct call *call)
{
    const struct profile *profile = context->profile;
    const struct site *site = &profile->sites.items[call->key];
    struct arena *arena = &context->table->arena;
    const char *name = profile->functions.items[site->function].name;
    if (site->kind != SITE_LOOP)
        return arena_format(arena, "%s%s", name,
                            call->recursive             ? RECURSION_MARK
                            : site->kind == SITE_INLINE ? INLINE_MARK
                                                        : "");
    const struct code_loop *loop = &profile->loops.items[site->loop];
    const char *place = loop->source.file
                            ? arena_format(arena, "%s:%" PRIu32,
                                           string_base_name(loop->source.file), loop->source.line)
                            : arena_format(arena, "0x%" PRIx64, loop->address);
    const struct arithmetic *sums = &loop->arithmetic;
    if (sums->vector_bits)
        return arena_format(arena, LOOP_LABEL "%s, %" PRIu32 "-bit%s", place, sums->vector_bits,
                            arithmetic_flops(sums) && 2 * sums->in_vectors <= arithmetic_flops(sums)
                                ? " in part"
                                : "");
    return arena_format(arena, LOOP_LABEL "%s%s", place, arithmetic_flops(sums) ? ", scalar" : "");
}

const char *view_kind_of(const struct profile *profile, const struct site *site)
{
    static const char *const kinds[] = {"call", "inline", "loop"};
    return kernel_has_site(profile, site) ? "kernel" : site->is_java ? "java" : kinds[site->kind];
}

static void add_rows(const struct view_context *context, const struct calltree *tree)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    size_t depth = 0;
    const struct query *query = context->query;
    bool has_one_metric =
        query->for_people && query->metric && !query->columns && !query->sort && !context->series;
    for (uint32_t index = 0; (index = calltree_next(tree, index, &depth));) {
        const struct weights *weights = &tree->weights;
        if (has_one_metric ? !weights->total[index * weights->metric_count + context->metric]
                           : !weights_any(weights, index))
            continue;
        const struct call *call = &tree->calls.items[index];
        const struct site *site = &profile->sites.items[call->key];
        const struct function *function = &profile->functions.items[site->function];
        table_add(table, value_integer(depth));
        table_add(table, value_text(view_kind_of(profile, site)));
        view_add_labelled_cells(context, site->function,
                                context->query->for_people && !view_is_part(context)
                                    ? label_for_people(context, call)
                                    : function->name);
        if (site->kind == SITE_LOOP)
            view_add_loop_source_cells(context, site->loop);
        else
            view_add_source_cells(table, function->source);
        view_add_metric_cells(table, &tree->weights, index);
        view_add_qualifier_cell(context, site->function);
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

    SCOPED(calltree) tree = calltree_by_frame(context->profile, context->query->for_people);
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
        SCOPED_FREE uint32_t *themselves = NEW_ARRAY(uint32_t, tree.calls.count);
        for (uint32_t i = 0; i < tree.calls.count; i++)
            themselves[i] = i;
        view_offer_spreads(context, &tree, themselves, tree.calls.count);
        add_rows(context, &tree);
    }
    table_sort(table, table->weight_column);
    return NULL;
}

const struct view view_tree = {
    "tree", "the call tree, from the first frame down or --bottom-up",
    NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_LOOPS | NAMING_KERNEL, build};
