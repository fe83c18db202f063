#include "views/statistics.h"

#include <math.h>

#include "base/sys.h"
#include "profile/runs.h"

struct gathered {
    struct moments moments;
    uint32_t present; // of the members, those that have the row
};

struct statistics statistics_create(const struct measures *measures, const struct table *model)
{
    struct statistics statistics = {measures, model, measures->columns ? measures->count : 0};
    for (size_t i = 0; i < statistics.measure_count; i++)
        *VECTOR_ADD(&statistics.columns) = measures->columns[i];
    for (size_t i = 0; i < model->columns.count; i++)
        if (model->columns.items[i].sum_type)
            *VECTOR_ADD(&statistics.columns) = i;
    statistics.nothing = NEW_ARRAY(double, statistics.columns.count);
    statistics.scratch = NEW_ARRAY(double, statistics.columns.count);
    if (statistics.measure_count)
        measures_derive(measures, statistics.nothing);
    return statistics;
}

// A ratio of nothing is not known, nor is an event that the thread's run did not count.
static const double *find_nothing(const struct statistics *statistics, uint32_t thread)
{
    const struct measures *measures = statistics->measures;
    const struct profile *profile = measures->profile;
    double *numbers = statistics->scratch;
    if (!statistics->measure_count)
        return numbers;
    for (uint32_t i = 0; i < measures->plain; i++)
        numbers[i] = profile->metrics.items[i / 2].is_known &&
                             runs_measured(profile, profile->threads.items[thread].process, i / 2)
                         ? 0
                         : NAN;
    measures_derive(measures, numbers);
    return numbers;
}

void statistics_enrol(struct statistics *statistics, uint32_t group, uint32_t thread)
{
    size_t count = statistics->columns.count;
    size_t at = map_intern(&statistics->groups, 0, group, (uint32_t)statistics->groups.count);
    while (statistics->members.count < (at + 1) * count)
        (void)VECTOR_ADD(&statistics->members);
    const double *nothing = find_nothing(statistics, thread);
    for (size_t i = 0; i < count; i++)
        statistics->members.items[at * count + i] += !isnan(nothing[i]);
}

void statistics_add(struct statistics *statistics, uint32_t place, uint32_t group, uint32_t thread,
                    const struct table *table, size_t row)
{
    size_t count = statistics->columns.count;
    size_t at = map_intern(&statistics->places, place, group, (uint32_t)statistics->places.count);
    while (statistics->spreads.count < (at + 1) * count)
        (void)VECTOR_ADD(&statistics->spreads);
    const double *nothing = find_nothing(statistics, thread);
    for (size_t i = 0; i < count; i++) {
        struct gathered *spread = &statistics->spreads.items[at * count + i];
        moments_include(&spread->moments,
                        value_as_number(table_cell(table, row, statistics->columns.items[i])), 1);
        spread->present += !isnan(nothing[i]);
    }
}

void statistics_take(struct statistics *statistics, uint32_t place, const struct spread *spreads)
{
    map_intern(&statistics->places, place, NONE, (uint32_t)statistics->places.count);
    for (size_t i = 0; i < statistics->measure_count; i++) {
        const struct spread *spread = &spreads[i];
        double unit = measures_type(statistics->measures, i) == VALUE_TIME ? NS_PER_SECOND : 1;
        uint32_t count = (uint32_t)spread->count;
        *VECTOR_ADD(&statistics->spreads) =
            (struct gathered){{count, (double)spread->least / unit, (double)spread->most / unit,
                               count ? (double)spread->sum / count / unit : 0,
                               spread_scatter(spread) / (unit * unit)},
                              count};
    }
}

void statistics_add_columns(const struct statistics *statistics, struct table *table)
{
    size_t sorted = statistics->model->sorted_column;
    bool goes_by_sum = sorted != NO_COLUMN && table->columns.items[sorted].sum_type;
    for (size_t i = 0; i < statistics->columns.count; i++) {
        size_t head = statistics->columns.items[i];
        bool is_main = goes_by_sum ? head == sorted : i == statistics->measures->main;
        table->columns.items[head].expendable = !is_main;
        moments_add_columns(table, head, is_main);
    }
    size_t module = table_column(table, "module");
    if (module != NO_COLUMN && table_column(table, "function") != NO_COLUMN)
        table->columns.items[module].expendable = true;
}

void statistics_add_cells(const struct statistics *statistics, struct table *table, uint32_t place,
                          uint32_t group)
{
    size_t count = statistics->columns.count, at = map_find(&statistics->places, place, group),
           members = map_find(&statistics->groups, 0, group);
    for (size_t i = 0; i < count; i++) {
        struct gathered spread =
            at == NONE ? (struct gathered){0} : statistics->spreads.items[at * count + i];
        if (members != NONE)
            moments_include(&spread.moments, statistics->nothing[i],
                            statistics->members.items[members * count + i] - spread.present);
        moments_add_cells(
            &spread.moments, table,
            i < statistics->measure_count
                ? measures_type(statistics->measures, i)
                : statistics->model->columns.items[statistics->columns.items[i]].sum_type);
    }
}

void statistics_drop(struct statistics *statistics)
{
    map_drop(&statistics->groups);
    map_drop(&statistics->places);
    VECTOR_FREE(&statistics->columns);
    VECTOR_FREE(&statistics->members);
    VECTOR_FREE(&statistics->spreads);
    free(statistics->nothing);
    free(statistics->scratch);
}
