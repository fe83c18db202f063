#include "compat/op_scope/page.h"

#include <inttypes.h>

#include "output/escape.h"

void op_page_add_fact(struct op_page *page, const char *label, const char *value)
{
    text_format(&page->header, "%s:%*s", label, (int)(sizeof "Bucket size" - strlen(label)), "");
    escape_printable(&page->header, value ? value : "-");
    text_add_char(&page->header, '\n');
}

const char *op_page_bucket(struct op_page *page, const struct op_column *column)
{
    return op_column_is_time(column) ? "100 us"
                                     : arena_format(&page->table.arena, "%" PRIu64, column->bucket);
}

void op_page_add_event(struct op_page *page, const struct op_column *column)
{
    op_page_add_fact(page, "Event",
                     arena_format(&page->table.arena, "%s%s", column->event->name,
                                  op_column_is_time(column) ? " (as CPU time)" : ""));
    op_page_add_fact(page, "Bucket size", op_page_bucket(page, column));
}

const char *op_page_processor(struct op_page *page, const struct op_column *column,
                              const struct op_style *style)
{
    const struct profile *profile = column->run->profile;
    const struct thread *thread = &profile->threads.items[column->thread];
    // Among ranks, the number of another process would pass for one.
    if (style->without_ranks || (column->run->has_ranks && thread->rank == NONE))
        return arena_format(&page->table.arena, "PID %" PRIu64,
                            profile->processes.items[thread->process].pid);
    return arena_format(&page->table.arena, "%" PRIu32,
                        thread->rank == NONE ? thread->process : thread->rank);
}

struct column *op_page_add_column(struct op_page *page, const char *name, enum column_kind kind)
{
    *VECTOR_ADD(&page->table.shown) = page->table.columns.count;
    return table_add_column(&page->table, name, kind);
}

void op_page_add_count_columns(struct op_page *page, const struct op_style *style)
{
    op_page_add_column(page, "Count", COLUMN_COUNT);
    if (style->with_percentages)
        op_page_add_column(page, "Percent", COLUMN_COUNT);
}

void op_page_add_count(struct op_page *page, const struct op_style *style,
                       const struct op_column *column, uint64_t weight, uint64_t whole)
{
    table_add(&page->table, value_integer(op_column_count(column, weight)));
    if (style->with_percentages)
        table_add(&page->table, value_share(weight, whole));
}

void op_page_add_routine(struct op_page *page, const struct table *functions, size_t row)
{
    const char *name = table_cell(functions, row, table_column(functions, "function"))->text,
               *qualifier = table_cell(functions, row, table_column(functions, "qualifier"))->text;
    table_add(&page->table,
              value_text(qualifier ? arena_format(&page->table.arena, "%s (%s)", name, qualifier)
                                   : name));
    table_add(&page->table, *table_cell(functions, row, table_column(functions, "module")));
}

size_t op_page_find_metric(const struct table *table, const struct op_column *column,
                           const char *suffix)
{
    SCOPED_FREE char *name = string_format("%s%s", column->event->metric, suffix);
    return table_column(table, name);
}

void op_page_write(FILE *stream, const struct op_page *page, struct terminal terminal)
{
    if (page->header.length)
        fprintf(stream, "%s\n", page->header.chars);
    render_text(stream, &page->table, terminal);
}

void op_page_drop(struct op_page *page)
{
    text_drop(&page->header);
    table_drop(&page->table);
}
