#include "views/counts.h"

static const char SHARE[] = "vector_share";
static const char *const details[] = {"single", "double", "add",   "multiply",
                                      "fma",    "divide", "loads", "stores"};

enum {
    MAIN_COLUMNS = 3
};

void counts_add_share_column(struct table *table)
{
    struct column *column = table_add_column(table, SHARE, COLUMN_COUNT);
    column->expendable = true;
    column->worth = WORTH_SOME;
}

void counts_add_columns(struct table *table)
{
    table_add_column(table, "flops", COLUMN_COUNT);
    table_add_column(table, "vector_bits", COLUMN_COUNT);
    counts_add_share_column(table);
    for (size_t i = 0; i < COUNT_OF(details); i++)
        table_add_column(table, details[i], COLUMN_COUNT)->optional = true;
}

void counts_add_caveats(struct table *table, uint32_t caveats)
{
    if (caveats & ARITHMETIC_SCALABLE)
        table_warn(table,
                   "SVE's vector length is the processor's and not in the code, so its flops "
                   "and vector_bits are counted for 128 bits; scale them by the length");
}

void counts_add_cells(struct table *table, const struct arithmetic *sums)
{
    counts_add_caveats(table, sums->caveats);
    if (sums->caveats & ARITHMETIC_UNCOUNTED) {
        for (size_t i = 0; i < MAIN_COLUMNS + COUNT_OF(details); i++)
            table_add(table, value_text(NULL));
        return;
    }
    table_add(table, value_integer(arithmetic_flops(sums)));
    counts_add_width_cell(table, sums->vector_bits, arithmetic_flops(sums));
    table_add(table, value_share(sums->in_vectors, arithmetic_flops(sums)));
    table_add(table, value_integer(sums->in_single));
    table_add(table, value_integer(sums->in_double));
    for (int kind = ARITHMETIC_ADD; kind < ARITHMETIC_KINDS; kind++)
        table_add(table, value_integer(sums->flops[kind]));
    table_add(table, value_integer(sums->loads));
    table_add(table, value_integer(sums->stores));
}

void counts_add_width_cell(struct table *table, uint32_t vector_bits, bool has_flops)
{
    table_add(table,
              value_number(vector_bits || has_flops ? VALUE_WIDTH : VALUE_NO_WIDTH, vector_bits));
}

static uint64_t sum_scalar_rows(const struct table *table, size_t column, double most_share)
{
    size_t shares = 0;
    while (table->columns.items[shares].name != SHARE)
        shares++;
    uint64_t sum = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        const struct value *share = table_cell(table, row, shares);
        if (share->type == VALUE_SHARE && share->share <= most_share)
            sum += table_cell(table, row, column)->integer;
    }
    return sum;
}

void counts_explain(struct table *table, const char *thing, struct metric_columns metric)
{
    table->legend = arena_format(
        &table->arena, "flops is a static count: the %s's code once, not how often it ran.", thing);
    uint64_t scalar = table->metrics ? sum_scalar_rows(table, metric.self, 0) : 0;
    uint64_t half = table->metrics ? sum_scalar_rows(table, metric.self, 0.5) - scalar : 0;
    if (half)
        table->legend =
            arena_format(&table->arena,
                         "%.1f%% of the time is in vector %ss that do half or more of their flops "
                         "one by one. %s",
                         100 * value_share(half, table->columns.items[metric.self].whole).share,
                         thing, table->legend);
    if (scalar)
        table->legend = arena_format(
            &table->arena, "%.1f%% of the time is in %ss whose floating-point work is scalar. %s",
            100 * value_share(scalar, table->columns.items[metric.self].whole).share, thing,
            table->legend);
}
