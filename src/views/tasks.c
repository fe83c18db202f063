// The views `threads`, `processes` and `ranks`.
#include "profile/ranks.h"
#include "profile/runs.h"
#include "profile/thread_costs.h"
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

// What has a row.
struct task {
    uint32_t thread; // its first, or a rank's that has started MPI; NONE if the filter keeps none
    uint64_t samples, in_mpi;
};

struct tasks {
    size_t count;
    struct task *each;
    uint32_t *task_of; // each thread's, or NONE
};

static void tasks_drop(struct tasks *tasks)
{
    free(tasks->each);
    free(tasks->task_of);
}

static struct tasks find_tasks(const struct profile *profile, enum split by)
{
    SCOPED(rank_list) ranks = ranks_list(profile);
    SCOPED(map) places = {0};
    for (uint32_t i = 0; i < ranks.numbers.count; i++)
        map_intern(&places, 0, ranks.numbers.items[i], i);
    size_t count = by == SPLIT_THREAD    ? profile->threads.count
                   : by == SPLIT_PROCESS ? profile->processes.count
                                         : ranks.numbers.count;
    struct tasks tasks = {count, NEW_ARRAY(struct task, count),
                          NEW_ARRAY(uint32_t, profile->threads.count)};
    for (size_t i = 0; i < count; i++)
        tasks.each[i].thread = NONE;
    const struct thread *threads = profile->threads.items;
    const struct process *processes = profile->processes.items;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        tasks.task_of[i] = by == SPLIT_THREAD    ? i
                           : by == SPLIT_PROCESS ? threads[i].process
                                                 : map_find(&places, 0, threads[i].rank);
        struct task *task = tasks.task_of[i] == NONE ? NULL : &tasks.each[tasks.task_of[i]];
        if (!task || threads[i].is_left_out)
            continue;
        task->samples += threads[i].samples;
        if (task->thread == NONE || (processes[threads[task->thread].process].world == NONE &&
                                     processes[threads[i].process].world != NONE))
            task->thread = i;
    }
    VECTOR_EACH(encounter, &profile->sync.encounters)
        if (tasks.task_of[encounter->thread] != NONE &&
            construct_site_is_mpi_call(&profile->sync.sites.items[encounter->construct]))
            tasks.each[tasks.task_of[encounter->thread]].in_mpi += encounter->sums[MPI_TALLY_TIME];
    return tasks;
}

static void add_columns(const struct view_context *context, enum split by)
{
    struct table *table = context->table;
    table_add_column(table, "process", COLUMN_PLAIN)->optional = by == SPLIT_RANK;
    table_add_column(table, "thread", COLUMN_PLAIN)->optional = by != SPLIT_THREAD;
    table_add_column(table, "rank", COLUMN_PLAIN)->sparse = true;
    table_add_column(table, "host", COLUMN_PLAIN)->optional = by != SPLIT_RANK;
    table_add_column(table, "pid", COLUMN_PLAIN)->optional = by == SPLIT_THREAD;
    table_add_column(table, "tid", COLUMN_PLAIN)->optional = by != SPLIT_THREAD;
    table_add_column(table, "samples", COLUMN_COUNT);
    table_add_column(table, "name", COLUMN_PLAIN);
    table_add_column(table, "command", COLUMN_PLAIN)->optional = by != SPLIT_PROCESS;
    struct metric_columns metric = view_add_metric_columns(context);
    table->columns.items[metric.self].optional = true; // it equals the total here
    table_add_column(table, "life", COLUMN_COUNT)->sparse = true;
    if (by == SPLIT_RANK)
        table_add_column(table, "mpi_time", COLUMN_COUNT)->sparse = true;
    table->weight_column = metric.total;
}

static struct error *build(const struct view_context *context, enum split by)
{
    const struct profile *profile = context->profile;
    struct table *table = context->table;
    SCOPED(tasks) tasks = find_tasks(profile, by);
    SCOPED(weights) sums = weights_create(profile->metrics.count, tasks.count);
    SCOPED_FREE uint64_t *totals = thread_costs_totals(profile);
    for (size_t i = 0, width = sums.metric_count; i < profile->threads.count * width; i++) {
        size_t place = tasks.task_of[i / width];
        if (place != NONE)
            sums.total[place * width + i % width] = sums.self[place * width + i % width] +=
                totals[i];
    }
    add_columns(context, by);
    bool by_thread = by == SPLIT_THREAD;
    for (size_t i = 0; i < tasks.count; i++) {
        if (tasks.each[i].thread == NONE)
            continue;
        const struct thread *thread = &profile->threads.items[tasks.each[i].thread];
        const struct process *process = &profile->processes.items[thread->process];
        table_add(table, value_integer(thread->process));
        table_add(table, by_thread ? value_integer(thread->number) : value_text(NULL));
        table_add(table, view_rank_value(process->rank));
        table_add(table, value_text(*process->host ? process->host : NULL));
        table_add(table, value_if_known(VALUE_INTEGER, process->pid));
        table_add(table, value_if_known(VALUE_INTEGER, by_thread ? thread->tid : 0));
        table_add(table, value_number(profile->facts.lacks_samples ? VALUE_NULL : VALUE_INTEGER,
                                      tasks.each[i].samples));
        table_add(table, value_text(by_thread ? thread->name : process->name));
        table_add(table, value_text(process->command));
        add_metric_cells(context, &sums, i, thread->process);
        table_add(table, value_if_known(VALUE_TIME, by_thread ? thread->life : 0));
        if (by == SPLIT_RANK)
            table_add(table, value_number(process->world == NONE ? VALUE_NULL : VALUE_TIME,
                                          tasks.each[i].in_mpi));
    }
    return NULL;
}

void view_explain_missing_ranks(const struct view_context *context)
{
    table_warn(context->table, "the run has no ranks: no process started MPI, or had a rank from a "
                               "launcher such as mpirun or srun");
}

static struct error *build_threads(const struct view_context *context)
{
    return build(context, SPLIT_THREAD);
}

static struct error *build_processes(const struct view_context *context)
{
    return build(context, SPLIT_PROCESS);
}

static struct error *build_ranks(const struct view_context *context)
{
    if (!context->profile->mpi.clocks.count)
        view_explain_missing_ranks(context);
    return build(context, SPLIT_RANK);
}

const struct view view_threads = {"threads", "time of each thread", NAMING_NONE, build_threads};
const struct view view_processes = {"processes", "time of each process", NAMING_NONE,
                                    build_processes};
const struct view view_ranks = {"ranks", "time of each rank, with the processes that it started",
                                NAMING_NONE, build_ranks};
