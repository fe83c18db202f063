#include "views/moments.h"

#include <math.h>

#include "views/measures.h"

static const char *const suffixes[] = {".min", ".mean", ".max", ".stddev"};
static const enum worth worths[] = {WORTH_MORE, WORTH_MOST, WORTH_MOST, WORTH_MORE};

// Sums of squares would lose the small differences between large counts.
void moments_include(struct moments *moments, double number, uint32_t times)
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

void moments_add_columns(struct table *table, size_t head, bool is_main)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name =
            arena_format(&table->arena, "%s%s", table->columns.items[head].name, suffixes[i]);
        *table_add_column(table, name, COLUMN_BESIDE) = (struct column){.name = name,
                                                                        .kind = COLUMN_BESIDE,
                                                                        .label = suffixes[i],
                                                                        .follows = head + 1,
                                                                        .worth = worths[i],
                                                                        .optional = !is_main,
                                                                        .expendable = true};
    }
}

void moments_add_cells(const struct moments *moments, struct table *table, enum value_type type)
{
    const double numbers[] = {moments->least, moments->mean, moments->most,
                              moments->count ? sqrt(moments->squares / moments->count) : 0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        table_add(table, measures_value_like(type, moments->count ? numbers[i] : NAN));
}
