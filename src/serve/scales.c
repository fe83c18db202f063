#include "serve/scales.h"

#include "views/derived.h"

// The baseline is shown alone, and the run beside it.
static size_t last_run(const struct scales *scales)
{
    return scales->forest->runs->runs.count - 1;
}

void scales_add_columns(const struct scales *scales, struct table *table)
{
    const struct forest *forest = scales->forest;
    for (size_t run = scales->run; run <= last_run(scales); run++) {
        for (size_t i = 0; i < 2 * forest->metric_count; i++) {
            const char *name = arena_format(
                &table->arena, "%s.%s%s", forest->runs->runs.items[0]->metrics.items[i / 2].name,
                i % 2 ? "total" : "self", run == scales->run ? "" : ".base");
            table_add_column(table, name, COLUMN_METRIC)->whole =
                forest->tree.weights.total[run * forest->metric_count + i / 2];
        }
    }
}

void scales_add_cells(const struct scales *scales, struct table *table, const uint64_t *self,
                      const uint64_t *total)
{
    const struct forest *forest = scales->forest;
    for (size_t run = scales->run; run <= last_run(scales); run++) {
        for (size_t i = 0, at = run * forest->metric_count; i < forest->metric_count; i++, at++) {
            const struct metric *metric = &forest->runs->runs.items[run]->metrics.items[i];
            table_add(table, view_metric_value(metric, self ? self[at] : 0));
            table_add(table, view_metric_value(metric, total[at]));
        }
    }
}

bool scales_show(const struct scales *scales, const uint64_t *total)
{
    const struct forest *forest = scales->forest;
    for (size_t i = scales->run * forest->metric_count; i < forest->tree.weights.metric_count; i++)
        if (total[i])
            return true;
    return false;
}

struct error *scales_finish(const struct scales *scales, const struct query *query,
                            struct table *table)
{
    struct view_context context = {scales->forest->runs->runs.items[scales->run], query,
                                   .table = table};
    SCOPED(derived) derived = {0};
    TRY(derived_prepare(&derived, context.profile, NULL, &context.metric));
    derived_add_columns(&derived, &context);
    return view_finish(query, table);
}

struct error *scales_flatten(const struct scales *scales, enum grouping_kind kind,
                             const char *search, const struct query *query, struct table *table)
{
    *table = table_create("flat");
    frame_add_columns(table);
    size_t self = table->columns.count + 2 * (size_t)scales->metric;
    scales_add_columns(scales, table);
    SCOPED(weights) sums = forest_sum(scales->forest, kind);
    for (size_t i = 0, at = 0; i < scales->forest->frames.count; i++, at += sums.metric_count) {
        const struct frame *frame = &scales->forest->frames.items[i];
        if (!scales_show(scales, &sums.total[at]) ||
            (search && !strcasestr(frame_function(frame)->name, search)))
            continue;
        frame_add_cells(table, frame);
        scales_add_cells(scales, table, &sums.self[at], &sums.total[at]);
    }
    if (!query->sort)
        table_sort(table, self);
    return scales_finish(scales, query, table);
}
