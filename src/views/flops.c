#include <sys/param.h>

#include "views/counts.h"

// Counts of basic blocks, each times the weight of its samples.
struct mixture {
    double weight, in_single, in_double, in_vectors, loads, stores;
    double flops[ARITHMETIC_KINDS];
    uint32_t vector_bits, caveats;
};

static void mix(struct mixture *mixture, const struct arithmetic *block, double weight)
{
    mixture->weight += weight;
    mixture->in_single += weight * block->in_single;
    mixture->in_double += weight * block->in_double;
    mixture->in_vectors += weight * block->in_vectors;
    mixture->loads += weight * block->loads;
    mixture->stores += weight * block->stores;
    for (int kind = ARITHMETIC_ADD; kind < ARITHMETIC_KINDS; kind++)
        mixture->flops[kind] += weight * block->flops[kind];
    mixture->vector_bits = MAX(mixture->vector_bits, block->vector_bits);
    mixture->caveats |= block->caveats;
}

static struct metric_columns add_columns(const struct view_context *context)
{
    static const char *const details[] = {"add", "multiply", "fma", "divide"};
    struct table *table = context->table;
    table_add_column(table, "single", COLUMN_COUNT);
    table_add_column(table, "double", COLUMN_COUNT);
    counts_add_share_column(table);
    table_add_column(table, "vector_bits", COLUMN_COUNT);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        table_add_column(table, details[i], COLUMN_COUNT)->optional = true;
    table_add_column(table, "loads", COLUMN_COUNT);
    table_add_column(table, "stores", COLUMN_COUNT);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    struct metric_columns metric = view_add_metric_columns(context);
    table->columns.items[metric.total].optional = true;
    view_add_qualifier_column(table);
    return metric;
}

static void add_unknown_counts(struct table *table)
{
    for (size_t i = table_column(table, "function"); i; i--)
        table_add(table, value_text(NULL));
}

static void add_mixture(struct table *table, const struct mixture *mixture)
{
    counts_add_caveats(table, mixture->caveats);
    if (mixture->caveats & ARITHMETIC_UNCOUNTED) {
        table_warn(table, "flops are counted only in x86 and AArch64 code, less SME; see the view "
                          "'asm' for the rest");
        add_unknown_counts(table);
        return;
    }
    double flops = mixture->in_single + mixture->in_double;
    table_add(table, value_real(mixture->in_single / mixture->weight));
    table_add(table, value_real(mixture->in_double / mixture->weight));
    table_add(table, flops > 0 ? (struct value){VALUE_SHARE, .share = mixture->in_vectors / flops}
                               : value_text(NULL));
    counts_add_width_cell(table, mixture->vector_bits, flops > 0);
    for (int kind = ARITHMETIC_ADD; kind < ARITHMETIC_KINDS; kind++)
        table_add(table, value_real(mixture->flops[kind] / mixture->weight));
    table_add(table, value_real(mixture->loads / mixture->weight));
    table_add(table, value_real(mixture->stores / mixture->weight));
}

// A function that is listed for another run or thread may only have called others in this one.
static void add_spare_rows(const struct view_context *context, const struct mixture *mixtures,
                           const struct weights *sums)
{
    struct table *table = context->table;
    for (uint32_t function = 0; function < context->profile->functions.count; function++) {
        if (mixtures[function].weight > 0 || !weights_any(sums, function))
            continue;
        add_unknown_counts(table);
        view_add_function_cells(context, function);
        view_add_metric_cells(table, sums, function);
        view_add_qualifier_cell(context, function);
        table->cells.items[table->cells.count - table->columns.count].item = ROW_IS_SPARE;
    }
}

static struct error *build(const struct view_context *context)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE struct mixture *mixtures = NEW_ARRAY(struct mixture, profile->functions.count);
    // Whole numbers first, so that the order of the costs cannot change a digit.
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, profile->sites.count);
    VECTOR_EACH(cost, &profile->costs)
        weights[profile->nodes.items[cost->node].site] +=
            cost->metric == context->metric ? cost->weight : 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        if (weights[i] && site->block)
            mix(&mixtures[site->function], site->block, (double)weights[i]);
    }
    SCOPED(calltree) tree = calltree_by_function(profile);
    SCOPED(weights) sums = calltree_sum(&tree, NULL, profile->functions.count);
    struct metric_columns metric = add_columns(context);
    for (uint32_t function = 0; function < profile->functions.count; function++) {
        if (mixtures[function].weight <= 0)
            continue;
        add_mixture(context->table, &mixtures[function]);
        view_add_function_cells(context, function);
        view_add_metric_cells(context->table, &sums, function);
        view_add_qualifier_cell(context, function);
    }
    if (context->series)
        add_spare_rows(context, mixtures, &sums);
    context->table->legend =
        "These are static counts of a basic block's code, weighted by the function's samples; "
        "they do not count what ran. An FMA counts twice.";
    table_sort(context->table, metric.self);
    return NULL;
}

const struct view view_flops = {"flops",
                                "the floating-point operations in each function's hot code",
                                NAMING_FUNCTIONS | NAMING_INLINED | NAMING_ARITHMETIC, build};
