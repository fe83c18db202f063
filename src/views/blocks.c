#include "base/choices.h"
#include "views/counts.h"
#include "views/listing.h"

const char *const block_kind_names[BLOCK_KINDS] = {"relaxed", "strict", "stricter"};

static void add_block(const struct view_context *context, const struct listing *listing,
                      size_t first, size_t end)
{
    if (listing_skips(context, listing, first, end - first))
        return;
    struct table *table = context->table;
    const struct operation *operations = listing->flow->operations.items;
    struct arithmetic sums = {0};
    bool is_padding = true;
    for (size_t i = first; i < end; i++) {
        operation_count(&operations[i], &sums);
        is_padding &= operations[i].is_padding;
    }
    SCOPED(weights) weights = listing_sum(listing, first, end - first);
    if (is_padding && !(table->metrics && weights_any(&weights, 0)))
        return;
    view_add_address_cell(table, operations[first].address);
    table_add(table, value_integer(end - first));
    counts_add_cells(table, &sums);
    view_add_source_cells(table,
                          binary_line(listing->structure->binary, operations[first].address));
    view_add_function_cells(context, listing->function);
    view_add_metric_cells(table, &weights, 0);
}

static void add_rows(const struct view_context *context, const struct listing *listing,
                     void *argument)
{
    size_t definition = *(const size_t *)argument, first = 0;
    const struct flow *flow = listing->flow;
    VECTOR_EACH(block, &flow->blocks) {
        size_t end = block->first + block->count;
        bool is_last = end == flow->operations.count;
        for (size_t i = block->first; i < end; i++) {
            bool ends = i + 1 == end ? definition != BLOCK_RELAXED || is_last || block[1].is_target
                                     : definition == BLOCK_STRICTER &&
                                           flow->operations.items[i].transfer == TRANSFER_CALL;
            if (ends) {
                add_block(context, listing, first, i + 1);
                first = i + 1;
            }
        }
    }
}

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    size_t definition = BLOCK_RELAXED;
    if (context->query->blocks)
        TRY(choices_pick(block_kind_names, BLOCK_KINDS, "kind of block", context->query->blocks,
                         &definition));
    table_add_column(table, "address", COLUMN_RIGID);
    table_add_column(table, "instructions", COLUMN_COUNT);
    counts_add_columns(table);
    view_add_source_columns(table, true);
    table->columns.items[table->columns.count - 1].optional = false;
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 1].optional = true;
    struct metric_columns metric = view_add_metric_columns(context);
    table->weight_column = metric.total;
    if (table->metrics)
        table->columns.items[metric.self].expendable = true;
    TRY(listing_each(context, add_rows, &definition));
    counts_explain(table, "block", metric);
    return NULL;
}

const struct view view_blocks = {"blocks", "the basic blocks of one --function",
                                 NAMING_FUNCTIONS | NAMING_INLINED, build};
