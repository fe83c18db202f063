#include "base/choices.h"
#include "binary/disassembly.h"
#include "views/listing.h"

enum {
    MAX_LANES = 6
};

struct arrow {
    size_t from, to; // operations
};

static size_t low_end(const struct arrow *arrow)
{
    return arrow->from < arrow->to ? arrow->from : arrow->to;
}

static size_t span(const struct arrow *arrow)
{
    return arrow->from + arrow->to - 2 * low_end(arrow);
}

static int shortest_first(const void *left, const void *right)
{
    const struct arrow *a = left, *b = right;
    return span(a) != span(b) ? COMPARE(span(a), span(b)) : COMPARE(a->from, b->from);
}

// A row has a column for each lane, the nearest last, and one for the heads.
typedef char arrow_row[MAX_LANES + 2];

static void draw_end(arrow_row row, int lane)
{
    row[lane] = '+';
    for (int i = lane + 1; i <= MAX_LANES; i++)
        if (row[i] == ' ')
            row[i] = '-';
}

static void draw(arrow_row *rows, const struct arrow *arrow)
{
    size_t low = low_end(arrow), high = low + span(arrow), row = low;
    int lane = MAX_LANES - 1;
    while (lane >= 0 && row <= high) {
        bool is_free = rows[row][lane] != '|' && rows[row][lane] != '+';
        lane -= !is_free;
        row = is_free ? row + 1 : low;
    }
    if (lane >= 0) {
        for (row = low; row <= high; row++)
            rows[row][lane] = '|';
        draw_end(rows[low], lane);
        draw_end(rows[high], lane);
    }
    rows[arrow->to][MAX_LANES] = '>';
}

// The caller frees the rows.
static arrow_row *draw_arrows(const struct flow *flow)
{
    size_t count = flow->operations.count;
    arrow_row *rows = NEW_ARRAY(arrow_row, count);
    VECTOR(struct arrow) arrows = {0};
    for (size_t i = 0; i < count; i++) {
        const struct operation *jump = &flow->operations.items[i];
        memset(rows[i], ' ', MAX_LANES + 1);
        if ((jump->transfer == TRANSFER_BRANCH || jump->transfer == TRANSFER_JUMP) &&
            flow_block_at(flow, jump->target) != NONE)
            *VECTOR_ADD(&arrows) =
                (struct arrow){i, VECTOR_RANK(&flow->operations, address, jump->target) - 1};
    }
    VECTOR_SORT(&arrows, shortest_first);
    VECTOR_EACH(arrow, &arrows)
        draw(rows, arrow);
    VECTOR_FREE(&arrows);
    return rows;
}

static void add_rows(const struct view_context *context, const struct listing *listing,
                     void *argument)
{
    struct table *table = context->table;
    const struct flow *flow = listing->flow;
    SCOPED_FREE arrow_row *arrows = draw_arrows(flow);
    SCOPED(text) text = {0};
    VECTOR_EACH(block, &flow->blocks) {
        SCOPED(weights) sum = listing_sum(listing, block->first, block->count);
        for (size_t i = block->first; i < block->first + block->count; i++) {
            const struct operation *operation = &flow->operations.items[i];
            text_truncate(&text, 0);
            disassembly_add(&text, listing->structure, operation, *(const size_t *)argument);
            if (table->has_metrics)
                table_add(table, (i == block->first && sum.self[context->metric]) ||
                                         !context->query->for_people
                                     ? value_number(VALUE_TIME, sum.self[context->metric])
                                     : value_text(NULL));
            view_add_source_cells(table,
                                  binary_line(listing->structure->binary, operation->address));
            view_add_address_cell(table, operation->address);
            table_add(table, value_text(arena_string(&table->arena, arrows[i])));
            table_add(table, value_text(arena_string(&table->arena, text.chars)));
            view_add_function_cells(context, listing->function);
            view_add_metric_cells(table, &listing->weights, i);
        }
    }
}

static struct error *build(const struct view_context *context)
{
    static const char *const names[] = {"att", "intel"};
    struct table *table = context->table;
    size_t syntax = SYNTAX_ATT;
    if (context->query->syntax)
        TRY(choices_pick(names, COUNT_OF(names), "syntax", context->query->syntax, &syntax));
    if (table->has_metrics)
        table_add_column(table, "block", COLUMN_COUNT)->sparse = true;
    view_add_source_columns(table, true);
    table->columns.items[table->columns.count - 1].optional = false;
    table_add_column(table, "address", COLUMN_PLAIN);
    table_add_column(table, "jumps", COLUMN_PLAIN);
    table_add_column(table, "text", COLUMN_CODE);
    view_add_function_columns(table);
    table->columns.items[table->columns.count - 2].optional = true;
    table->columns.items[table->columns.count - 1].optional = true;
    size_t self = view_add_metric_columns(context).self;
    if (table->has_metrics) {
        table->columns.items[self].optional = true;
        table->legend =
            "A sample lands on an instruction after the slow one (skid). 'block' is the self "
            "time of the whole basic block, which is more exact.";
    }
    return listing_each(context, add_rows, &syntax);
}

const struct view view_asm = {"asm", "the instructions of one --function",
                              NAMING_FUNCTIONS | NAMING_INLINED, build};
