#include <inttypes.h>
#include <sys/param.h>

#include "views/arrows.h"
#include "views/excerpts.h"
#include "views/listing.h"

struct page {
    enum syntax syntax;
    struct excerpts excerpts;
    struct source_line source; // of the last quotation
    const struct inlined_call *call;
};

// Text leaves out the lanes that no arrow takes, down to the width of the column's name.
static size_t count_spare_lanes(const struct arrow_row *arrows, size_t count)
{
    size_t spare = ARROW_LANES + 1 - strlen("jumps");
    for (size_t i = 0; i < count; i++)
        spare = MIN(spare, strspn(arrows[i].beside, " "));
    return spare;
}

// Puts the source line above the first of a run of instructions that belong to it.
static void quote(const struct view_context *context, const struct listing *listing,
                  struct page *page, const struct operation *operation, const char *arrows)
{
    struct table *table = context->table;
    struct source_line source = binary_line(listing->structure->binary, operation->address);
    const struct inlined_call *call =
        binary_inlined_call(listing->structure->binary, operation->address);
    if (!source.file || operation->is_padding)
        return;
    bool is_same_file = page->source.file && strcmp(page->source.file, source.file) == 0;
    if (is_same_file && source.line == page->source.line && call == page->call)
        return;
    page->source = source;
    page->call = call;
    const char *text = excerpts_line(
        context, excerpts_open(&page->excerpts, context, listing->function, source.file),
        source.line);
    struct note *note = table_add_note(table, NOTE_QUOTATION);
    note->place = !source.line   ? "no line"
                  : is_same_file ? arena_format(&table->arena, "line %" PRIu32, source.line)
                                 : arena_format(&table->arena, "%s:%" PRIu32,
                                                string_base_name(source.file), source.line);
    note->function = call ? call->callee.function : NULL;
    note->cells[0] = arena_string(&table->arena, arrows);
    note->cells[1] = text ? text + strspn(text, " ") : "";
}

static void add_notes(const struct view_context *context, const struct listing *listing,
                      struct page *page, size_t index, const char *arrows)
{
    const struct operation *operation = &listing->flow->operations.items[index];
    if (!index) {
        const struct profile *profile = context->profile;
        const struct function *function = &profile->functions.items[listing->function];
        listing_add_heading(context, listing->function,
                            profile_module_name(profile, function->module));
        page->source = (struct source_line){0};
    } else if (operation[-1].address + operation[-1].length != operation->address) {
        table_add_note(context->table, NOTE_GAP);
    }
    quote(context, listing, page, operation, arrows);
}

static void add_rows(const struct view_context *context, const struct listing *listing,
                     void *argument)
{
    struct page *page = argument;
    struct table *table = context->table;
    const struct flow *flow = listing->flow;
    bool for_people = context->query->for_people, has_notes = listing_has_notes(context);
    SCOPED_FREE struct arrow_row *arrows = view_is_part(context) ? NULL : arrows_draw(flow);
    size_t spare = for_people && arrows ? count_spare_lanes(arrows, flow->operations.count) : 0;
    SCOPED(text) text = {0};
    VECTOR_EACH(block, &flow->blocks) {
        if (listing_skips(context, listing, block->first, block->count))
            continue;
        SCOPED(weights) sum = listing_sum(listing, block->first, block->count);
        if (table->metrics)
            table->heat.whole += sum.total[context->metric];
        for (size_t i = block->first; i < block->first + block->count; i++) {
            const struct operation *operation = &flow->operations.items[i];
            if (listing_skips(context, listing, i, 1))
                continue;
            if (has_notes && arrows)
                add_notes(context, listing, page, i, arrows[i].above + spare);
            text_truncate(&text, 0);
            text_add(&text, has_notes && page->source.file ? "  " : "");
            disassembly_add(&text, listing->structure, operation, page->syntax);
            if (table->metrics)
                table_add(table,
                          sum.self[context->metric] || !for_people
                              ? view_metric_value(&context->profile->metrics.items[context->metric],
                                                  sum.self[context->metric])
                              : value_text(NULL));
            view_add_source_cells(table,
                                  binary_line(listing->structure->binary, operation->address));
            view_add_address_cell(table, operation->address);
            table_add(
                table,
                value_text(arrows ? arena_string(&table->arena, arrows[i].beside + spare) : NULL));
            table_add(table, value_text(arena_string(&table->arena, text.chars)));
            view_add_function_cells(context, listing->function);
            view_add_metric_cells(table, &listing->weights, i);
        }
    }
}

static struct error *build(const struct view_context *context)
{
    struct table *table = context->table;
    struct page page = {0};
    TRY(listing_pick_syntax(context, &page.syntax));
    if (table->metrics)
        table_add_column(table, "block", COLUMN_COUNT)->sparse = true;
    view_add_source_columns(table, true);
    table->columns.items[table->columns.count - 1].optional = listing_has_notes(context);
    table_add_column(table, "address", COLUMN_RIGID);
    table_add_column(table, "jumps", COLUMN_RIGID)->optional = context->query->sort != NULL;
    struct metric_columns metric = listing_add_last_columns(context);
    if (table->metrics) {
        table->columns.items[metric.self].optional = true;
        table->legend = LISTING_MARKS
            "A sample lands on an instruction after the slow one (skid). 'block' is the self "
            "time of the whole basic block, which is more exact.";
    }
    struct error *error = listing_each(context, add_rows, &page);
    excerpts_drop(&page.excerpts);
    return error;
}

const struct view view_asm = {"asm", "the instructions of one --function",
                              NAMING_FUNCTIONS | NAMING_INLINED, build};
