#include "compat/op_scope/sheet.h"

#include <math.h>

#include "base/sys.h"
#include "profile/ranks.h"

#define UNIT (100 * NS_PER_US)

void op_sheet_warn(struct op_sheet *sheet, const char *warning)
{
    VECTOR_EACH(known, &sheet->warnings)
        if (strcmp(*known, warning) == 0)
            return;
    *VECTOR_ADD(&sheet->warnings) = string_copy(warning);
}

// For an experiment of `sonde record`.
static void infer_legend(struct op_run *run)
{
    *VECTOR_ADD(&run->legend.events) = (struct op_event){OP_CLOCK, OP_CLOCK, "cpu"};
    VECTOR_EACH(metric, &run->profile->metrics)
        if (!metric->is_time)
            *VECTOR_ADD(&run->legend.events) =
                (struct op_event){metric->name, metric->name, metric->name};
    run->legend.written = run->profile->facts.started;
}

static bool has_event(const struct op_run *run, const char *key)
{
    VECTOR_EACH(event, &run->legend.events)
        if (strcmp(event->key, key) == 0)
            return true;
    return false;
}

static bool is_outdated(const struct op_sheet *sheet, const struct op_run *run, const char *key)
{
    VECTOR_EACH(other, &sheet->runs) {
        int age = COMPARE(other->legend.written, run->legend.written);
        if ((age ? age > 0 : other > run) && has_event(other, key))
            return true;
    }
    return false;
}

static uint64_t find_bucket(const struct profile *profile, const struct op_event *event,
                            uint32_t metric)
{
    if (profile->metrics.items[metric].is_time)
        return UNIT;
    if (event->bucket)
        return event->bucket;
    const char *meaning = profile->metrics.items[metric].meaning;
    if (meaning && (strcmp(meaning, "task-clock") == 0 || strcmp(meaning, "cpu-clock") == 0))
        return UNIT; // these count nanoseconds
    double units = (double)profile_total(profile, METRIC_CPU) / UNIT;
    if (strcmp(event->key, OP_CLOCK) != 0 || units <= 0)
        return 1;
    return (uint64_t)fmax(1, round((double)profile_total(profile, metric) / units));
}

static int by_rank(const void *left, const void *right)
{
    const struct op_column *a = left, *b = right;
    const struct thread *threads = a->run->profile->threads.items;
    int order = COMPARE(threads[a->thread].rank, threads[b->thread].rank);
    return order ? order : COMPARE(a->thread, b->thread);
}

static struct error *add_columns(struct op_sheet *sheet, const struct op_run *run,
                                 const struct op_event *event)
{
    const struct profile *profile = run->profile;
    struct op_column column = {.run = run, .event = event};
    TRY(profile_find_metric(profile, event->metric, &column.metric));
    if (!profile->metrics.items[column.metric].is_known) {
        SCOPED_FREE char *warning = string_format(
            "%s was never counted, and has no columns; measure it by itself", event->name);
        op_sheet_warn(sheet, warning);
        return NULL;
    }
    column.bucket = find_bucket(profile, event, column.metric);
    size_t first = sheet->columns.count;
    for (; column.thread < profile->threads.count; column.thread++)
        *VECTOR_ADD(&sheet->columns) = column;
    vector_sort(sheet->columns.items + first, profile->threads.count, sizeof column, by_rank);
    return NULL;
}

static void warn_of_other_commands(struct op_sheet *sheet)
{
    const char *first = sheet->runs.items[0].profile->facts.command;
    VECTOR_EACH(run, &sheet->runs) {
        const char *command = run->profile->facts.command;
        if (first && command && strcmp(first, command) != 0)
            op_sheet_warn(sheet, "these runs had different commands, so their events may not go "
                                 "together; give each program an OP_SCOPE_CTRLOC of its own");
    }
}

struct error *op_sheet_arrange(struct op_sheet *sheet)
{
    VECTOR_EACH(run, &sheet->runs) {
        TRY(op_legend_read(&run->legend, run->experiment));
        if (!run->legend.events.count)
            infer_legend(run);
        run->totals = thread_costs_totals(run->profile);
        run->has_ranks = ranks_count(run->profile) > 0;
        VECTOR_EACH(warning, &run->profile->warnings)
            op_sheet_warn(sheet, *warning);
    }
    VECTOR_EACH(run, &sheet->runs)
        VECTOR_EACH(event, &run->legend.events)
            if (!is_outdated(sheet, run, event->key))
                TRY(add_columns(sheet, run, event));
    if (!sheet->columns.count)
        return error_failure("no event was counted on any thread; run op_scope_runner again, with "
                             "fewer events");
    for (size_t i = 0; i < sheet->columns.count; i++)
        sheet->columns.items[i].number = i;
    warn_of_other_commands(sheet);
    return NULL;
}

void op_sheet_drop(struct op_sheet *sheet)
{
    VECTOR_EACH(run, &sheet->runs) {
        op_legend_drop(&run->legend);
        profile_destroy(run->profile);
        free(run->totals);
    }
    VECTOR_EACH(warning, &sheet->warnings)
        free(*warning);
    VECTOR_FREE(&sheet->runs);
    VECTOR_FREE(&sheet->columns);
    VECTOR_FREE(&sheet->warnings);
}

struct parts op_column_part(const struct op_column *column)
{
    const struct profile *profile = column->run->profile;
    SCOPED_FREE uint32_t *part_of = NEW_ARRAY(uint32_t, profile->threads.count);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++)
        part_of[thread] = thread == column->thread ? 0 : NONE;
    return parts_create(profile, part_of, 1);
}

uint64_t op_column_weight(const struct op_column *column)
{
    const struct op_run *run = column->run;
    return run->totals[column->thread * run->profile->metrics.count + column->metric];
}

uint64_t op_column_count(const struct op_column *column, uint64_t weight)
{
    uint64_t rest = weight % column->bucket;
    return weight / column->bucket + (rest >= column->bucket - rest);
}

bool op_column_is_time(const struct op_column *column)
{
    return column->run->profile->metrics.items[column->metric].is_time;
}
