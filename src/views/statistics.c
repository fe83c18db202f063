#include "views/statistics.h"

#include <math.h>

#include "profile/runs.h"

struct moments {
    uint32_t count;
    uint32_t present; // of the members, those that have the row
    double least, most, mean;
    double squares; // of the distances from the mean
};

static const char *const suffixes[] = {".min", ".mean", ".max", ".stddev"};
static const enum worth worths[] = {WORTH_MORE, WORTH_MOST, WORTH_MOST, WORTH_MORE};

struct statistics statistics_create(const struct measures *measures)
{
    struct statistics statistics = {measures, .nothing = NEW_ARRAY(double, measures->count),
                                    .scratch = NEW_ARRAY(double, 2 * measures->count)};
    measures_derive(measures, statistics.nothing);
    return statistics;
}

// A ratio of nothing is not known, nor is an event that the thread's run did not count.
static const double *find_nothing(const struct statistics *statistics, uint32_t thread)
{
    const struct measures *measures = statistics->measures;
    const struct profile *profile = measures->profile;
    double *numbers = statistics->scratch + measures->count;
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
    size_t count = statistics->measures->count;
    size_t at = map_intern(&statistics->groups, 0, group, (uint32_t)statistics->groups.count);
    while (statistics->members.count < (at + 1) * count)
        (void)VECTOR_ADD(&statistics->members);
    const double *nothing = find_nothing(statistics, thread);
    for (size_t i = 0; i < count; i++)
        statistics->members.items[at * count + i] += !isnan(nothing[i]);
}

// Sums of squares would lose the small differences between large counts.
static void include(struct moments *moments, double number, uint32_t times)
{
    if (!times || isnan(number))
        return;
    moments->least = moments->count ? fmin(moments->least, number) : number;
    moments->most = moments->count ? fmax(moments->most, number) : number;
    double distance = number - moments->mean, share = (double)times / (moments->count + times);
    moments->squares += distance * distance * moments->count * share;
    moments->mean += distance * share;
    moments->count += times;
}

void statistics_add(struct statistics *statistics, uint32_t place, uint32_t group, uint32_t thread,
                    const struct table *table, size_t row)
{
    size_t count = statistics->measures->count;
    size_t at = map_intern(&statistics->places, place, group, (uint32_t)statistics->places.count);
    while (statistics->moments.count < (at + 1) * count)
        (void)VECTOR_ADD(&statistics->moments);
    measures_read(statistics->measures, table, row, statistics->scratch);
    const double *nothing = find_nothing(statistics, thread);
    for (size_t i = 0; i < count; i++) {
        struct moments *moments = &statistics->moments.items[at * count + i];
        include(moments, statistics->scratch[i], 1);
        moments->present += !isnan(nothing[i]);
    }
}

void statistics_add_columns(const struct statistics *statistics, struct table *table)
{
    const struct measures *measures = statistics->measures;
    for (size_t i = 0; i < measures->count; i++) {
        size_t head = measures->columns[i];
        table->columns.items[head].expendable = i != measures->main;
        for (size_t j = 0; j < COUNT_OF(suffixes); j++) {
            const char *name =
                arena_format(&table->arena, "%s%s", table->columns.items[head].name, suffixes[j]);
            *table_add_column(table, name, COLUMN_BESIDE) =
                (struct column){.name = name,
                                .kind = COLUMN_BESIDE,
                                .label = suffixes[j],
                                .follows = head + 1,
                                .worth = worths[j],
                                .optional = i != measures->main,
                                .expendable = true};
        }
    }
    size_t module = table_column(table, "module");
    if (module != NO_COLUMN && table_column(table, "function") != NO_COLUMN)
        table->columns.items[module].expendable = true;
}

void statistics_add_cells(const struct statistics *statistics, struct table *table, uint32_t place,
                          uint32_t group)
{
    const struct measures *measures = statistics->measures;
    size_t at = map_find(&statistics->places, place, group),
           members = map_find(&statistics->groups, 0, group);
    for (size_t i = 0; i < measures->count; i++) {
        struct moments moments =
            at == NONE ? (struct moments){0} : statistics->moments.items[at * measures->count + i];
        if (members != NONE)
            include(&moments, statistics->nothing[i],
                    statistics->members.items[members * measures->count + i] - moments.present);
        const double numbers[] = {moments.least, moments.mean, moments.most,
                                  moments.count ? sqrt(moments.squares / moments.count) : 0};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            table_add(table, measures_value(measures, i, moments.count ? numbers[j] : NAN));
    }
}

void statistics_drop(struct statistics *statistics)
{
    map_drop(&statistics->groups);
    map_drop(&statistics->places);
    VECTOR_FREE(&statistics->members);
    VECTOR_FREE(&statistics->moments);
    free(statistics->nothing);
    free(statistics->scratch);
}
