// The tables of threads, processes, processors and seconds.
#include <inttypes.h>

#include "base/sys.h"
#include "compat/gprofng/commands.h"
#include "compat/gprofng/printing.h"
#include "profile/histogram.h"
#include "profile/thread_costs.h"

static void add_tasks(struct sheet *sheet, size_t index, bool by_thread)
{
    const struct opened *opened = &sheet->study->experiments.items[index];
    const struct profile *profile = opened->shown;
    SCOPED_FREE uint64_t *totals = thread_costs_totals(profile);
    struct weights weights = {profile->metrics.count, totals, totals};
    uint64_t before = sheet->sides > 1 ? 0 : study_processes_before(sheet->study, index);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (thread->is_left_out || !weights_any(&weights, i))
            continue;
        const struct process *process = &profile->processes.items[thread->process];
        uint64_t number = before + thread->process + 1;
        uint32_t row = sheet_row(sheet, by_thread ? thread->number : 0, number);
        const char **label = &sheet->rows.items[row].label;
        if (!*label && by_thread)
            *label = arena_format(&sheet->arena, "Process %" PRIu64 ", Thread %" PRIu32, number,
                                  thread->number + 1);
        else if (!*label)
            *label = arena_format(&sheet->arena, "%s, Process %3" PRIu64 ", PID %" PRIu64,
                                  process->name ? process->name : "", number, process->pid);
        sheet_add(sheet, row, opened, &weights, i);
    }
}

static struct error *add_bins(struct sheet *sheet, size_t index, bool by_processor)
{
    SCOPED(profile) *profile = profile_create();
    TRY(study_load_taped(sheet->study, index, by_processor, true, profile));
    SCOPED(histogram) bins = histogram_of(profile, by_processor ? 1 : NS_PER_SECOND);
    for (size_t i = 0; i < bins.numbers.count; i++) {
        if (!weights_any(&bins.weights, i))
            continue;
        uint32_t row = sheet_row(sheet, 0, bins.numbers.items[i]);
        sheet->rows.items[row].label =
            arena_format(&sheet->arena, "%s %" PRIu64, by_processor ? "CPU" : "Second of execution",
                         bins.numbers.items[i]);
        sheet_add(sheet, row, &sheet->study->experiments.items[index], &bins.weights, i);
    }
    return NULL;
}

static struct error *show(struct study *study, enum filter_kind kind)
{
    SCOPED(sheet) sheet = {0};
    TRY(sheet_open(&sheet, study, SHEET_OF_PARTS));
    sheet.rows.items[ROW_TOTAL].label = "<Total>";
    for (size_t i = 0; i < study->experiments.count; i++) {
        if (kind == FILTER_CPU || kind == FILTER_TIME)
            TRY(add_bins(&sheet, i, kind == FILTER_CPU));
        else
            add_tasks(&sheet, i, kind == FILTER_THREAD);
    }
    printing_table(&sheet, "Objects");
    return NULL;
}

struct error *show_threads(struct study *study, struct operands operands)
{
    (void)operands;
    return show(study, FILTER_THREAD);
}

struct error *show_processes(struct study *study, struct operands operands)
{
    (void)operands;
    return show(study, FILTER_PROCESS);
}

struct error *show_processors(struct study *study, struct operands operands)
{
    (void)operands;
    return show(study, FILTER_CPU);
}

struct error *show_seconds(struct study *study, struct operands operands)
{
    (void)operands;
    return show(study, FILTER_TIME);
}
