// The views `threads` and `processes`.
#include "profile/runs.h"
#include "views/view.h"

// Where several runs are joined, each knows only its own metrics.
static void add_metric_cells(const struct view_context *context, const struct weights *sums,
                             size_t place, uint32_t process)
{
    struct table *table = context->table;
    size_t cell = table->cells.count;
    view_add_metric_cells(table, sums, place);
    for (uint32_t metric = 0; metric < sums->metric_count; metric++, cell += 2)
        if (!runs_measured(context->profile, process, metric))
            table->cells.items[cell] = table->cells.items[cell + 1] = value_text(NULL);
}

static struct error *build(const struct view_context *context, bool by_thread)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    size_t count = by_thread ? profile->threads.count : profile->processes.count;
    SCOPED(weights) sums = weights_create(profile->metrics.count, count);
    VECTOR_EACH(cost, &profile->costs) {
        size_t place = by_thread ? cost->thread : profile->threads.items[cost->thread].process;
        sums.self[place * sums.metric_count + cost->metric] += cost->weight;
        sums.total[place * sums.metric_count + cost->metric] += cost->weight;
    }
    SCOPED_FREE uint64_t *samples = NEW_ARRAY(uint64_t, count);
    SCOPED_FREE bool *is_kept = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        samples[by_thread ? i : thread->process] += thread->samples;
        is_kept[by_thread ? i : thread->process] |= !thread->is_left_out;
    }

    table_add_column(table, "process", COLUMN_PLAIN);
    table_add_column(table, "thread", COLUMN_PLAIN)->optional = !by_thread;
    table_add_column(table, "rank", COLUMN_PLAIN)->optional = true;
    table_add_column(table, "host", COLUMN_PLAIN)->optional = true;
    table_add_column(table, "pid", COLUMN_PLAIN)->optional = by_thread;
    table_add_column(table, "tid", COLUMN_PLAIN)->optional = !by_thread;
    table_add_column(table, "samples", COLUMN_COUNT);
    table_add_column(table, "name", COLUMN_PLAIN);
    table_add_column(table, "command", COLUMN_PLAIN)->optional = by_thread;
    struct metric_columns metric = view_add_metric_columns(context);
    table->columns.items[metric.self].optional = true; // it equals the total here
    table_add_column(table, "life", COLUMN_COUNT)->sparse = true;
    table->weight_column = metric.total;
    for (size_t i = 0; i < count; i++) {
        if (!is_kept[i])
            continue;
        const struct thread *thread = by_thread ? &profile->threads.items[i] : NULL;
        size_t process_number = thread ? thread->process : i;
        const struct process *process = &profile->processes.items[process_number];
        table_add(table, value_integer(process_number));
        table_add(table, thread ? value_integer(thread->number) : value_text(NULL));
        table_add(table, value_text(NULL));
        table_add(table, value_text(process->host));
        table_add(table, value_if_known(VALUE_INTEGER, process->pid));
        table_add(table, value_if_known(VALUE_INTEGER, thread ? thread->tid : 0));
        table_add(table, value_integer(samples[i]));
        table_add(table, value_text(thread ? thread->name : process->name));
        table_add(table, value_text(process->command));
        add_metric_cells(context, &sums, i, (uint32_t)process_number);
        table_add(table, value_if_known(VALUE_TIME, thread ? thread->life : 0));
    }
    return NULL;
}

static struct error *build_threads(const struct view_context *context)
{
    return build(context, true);
}

static struct error *build_processes(const struct view_context *context)
{
    return build(context, false);
}

const struct view view_threads = {"threads", "time of each thread", NAMING_NONE, build_threads};
const struct view view_processes = {"processes", "time of each process", NAMING_NONE,
                                    build_processes};
