#include "compat/op_scope/across.h"

#include <math.h>

#include "base/sys.h"
#include "profile/ranks.h"

static const struct {
    const char *heading, *suffix;
    bool is_whole;
} statistics[] = {
    {"Min", "min", true}, {"Max", "max", true}, {"Mean", "mean"}, {"Stddev", "stddev"}};

void op_across_totals(struct op_page *page, const struct op_sheet *sheet,
                      const struct op_column *only, const struct op_style *style)
{
    static const char *const labels[] = {"Host",  "Processor", "Thread",
                                         "Event", "Bucket",    "Program"};
    struct table *table = &page->table;
    *table = table_create("totals");
    op_page_add_column(page, "Column", COLUMN_RIGID);
    op_page_add_count_columns(page, style);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        op_page_add_column(page, labels[i], COLUMN_PLAIN);
    const struct op_event *event = NULL;
    uint64_t whole = 0;
    VECTOR_EACH(column, &sheet->columns) {
        if (only && column != only)
            continue;
        const struct profile *profile = column->run->profile;
        const struct thread *thread = &profile->threads.items[column->thread];
        const struct process *process = &profile->processes.items[thread->process];
        whole = column->event == event ? whole : profile_total(profile, column->metric);
        event = column->event;
        table_add(table, value_integer(column->number));
        op_page_add_count(page, style, column, op_column_weight(column), whole);
        table_add(table, value_text(process->host));
        table_add(table, value_text(op_page_processor(page, column, style)));
        table_add(table, value_integer(thread->number));
        table_add(table, value_text(event->name));
        table_add(table, value_text(op_page_bucket(page, column)));
        table_add(table, value_text(process->name));
    }
}

static void add_statistics(struct op_page *page, const struct op_column *column,
                           const struct table *view, size_t row)
{
    double weight_of_one = op_column_is_time(column) ? NS_PER_SECOND : 1;
    for (size_t i = 0; i < COUNT_OF(statistics); i++) {
        SCOPED_FREE char *suffix = string_format(".self.%s", statistics[i].suffix);
        double weight =
            weight_of_one *
            value_as_number(table_cell(view, row, op_page_find_metric(view, column, suffix)));
        table_add(&page->table,
                  isnan(weight) ? value_text(NULL)
                  : statistics[i].is_whole
                      ? value_integer(op_column_count(column, (uint64_t)round(weight)))
                      : value_real(weight / (double)column->bucket));
    }
}

static struct error *add_rows(struct op_page *page, const struct profile *profile,
                              const struct op_column *column, const struct op_style *style)
{
    struct query query = {.metric = column->event->metric, .with_stats = true};
    size_t ranks = ranks_count(profile), members = ranks > 1 ? ranks : profile->threads.count;
    op_page_add_fact(page, "Across",
                     arena_format(&page->table.arena, "%zu %s%s", members,
                                  ranks > 1 ? "rank" : "thread", string_plural(members)));
    SCOPED(table) tasks = {0};
    SCOPED(table) functions = {0};
    TRY(view_run(ranks > 1 ? &view_ranks : &view_threads, profile, &query, &tasks));
    TRY(view_run(&view_functions, profile, &query, &functions));
    uint64_t whole = profile_total(profile, column->metric);
    op_page_add_count(page, style, column, whole, whole);
    add_statistics(page, column, &tasks, 0);
    table_add(&page->table, value_text("Total"));
    table_add(&page->table, value_text(NULL));
    size_t self = op_page_find_metric(&functions, column, ".self");
    for (size_t row = 0; row < table_rows(&functions); row++) {
        uint64_t weight = table_cell(&functions, row, self)->integer;
        if (!weight)
            continue;
        op_page_add_count(page, style, column, weight, whole);
        add_statistics(page, column, &functions, row);
        op_page_add_routine(page, &functions, row);
    }
    return NULL;
}

struct error *op_across_statistics(struct op_page *page, const struct op_column *column,
                                   enum split across, const struct op_style *style)
{
    page->table = table_create("statistics");
    struct profile profile = *column->run->profile;
    if (across == SPLIT_RANK && ranks_count(&profile) < 2)
        return error_usage("the run of %s has no ranks to compare; leave out --across",
                           column->event->name);
    // The views go across threads where there are no ranks.
    SCOPED_FREE struct thread *threads = NEW_ARRAY(struct thread, profile.threads.count);
    for (size_t i = 0; i < profile.threads.count; i++) {
        threads[i] = profile.threads.items[i];
        threads[i].rank = across == SPLIT_THREAD ? NONE : threads[i].rank;
    }
    profile.threads.items = threads;
    op_page_add_event(page, column);
    op_page_add_count_columns(page, style);
    for (size_t i = 0; i < COUNT_OF(statistics); i++)
        op_page_add_column(page, statistics[i].heading, COLUMN_COUNT);
    op_page_add_column(page, "Routine", COLUMN_FUNCTION);
    op_page_add_column(page, "Module", COLUMN_PATH)->sparse = true;
    return add_rows(page, &profile, column, style);
}
