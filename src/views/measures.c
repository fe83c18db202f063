#include "views/measures.h"

#include <math.h>
#include <sys/param.h>

#include "base/sys.h"

static const struct formula *formula_of(const struct measures *measures, size_t measure)
{
    return &measures->derived.formulas.each.items[(measure - measures->plain) / 2];
}

static enum side find_main_side(const struct measures *measures, const struct table *table)
{
    const size_t leading[] = {table->sorted_column, table->weight_column, table->heat.column};
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        for (size_t measure = 0; measure < measures->count; measure++)
            if (measures->columns[measure] == leading[i])
                return measure % 2 ? SIDE_TOTAL : SIDE_SELF;
    return SIDE_SELF;
}

struct error *measures_find(struct measures *measures, const struct profile *profile,
                            const char *metric, const struct table *table)
{
    uint32_t index;
    *measures = (struct measures){profile, .plain = 2 * profile->metrics.count};
    struct derived *derived = &measures->derived;
    TRY(derived_prepare(derived, profile, metric, &index));
    measures->count = measures->plain + 2 * derived->formulas.each.count;
    measures->chosen =
        derived->chosen
            ? measures->plain + 2 * (size_t)(derived->chosen - derived->formulas.each.items)
            : 2 * (size_t)index;
    measures->main = measures->chosen + SIDE_TOTAL;
    size_t first = table ? table_column(table, "cpu.self") : NO_COLUMN;
    if (first == NO_COLUMN)
        return NULL;
    measures->columns = NEW_ARRAY(size_t, measures->count);
    size_t found = 0;
    for (size_t i = first; i < table->columns.count && found < measures->count; i++)
        if (found < measures->plain || table->columns.items[i].kind == COLUMN_DERIVED)
            measures->columns[found++] = i;
    measures->main = measures->chosen + find_main_side(measures, table);
    return NULL;
}

void measures_derive(const struct measures *measures, double *numbers)
{
    for (size_t i = measures->plain; i < measures->count; i++)
        numbers[i] =
            formula_evaluate(formula_of(measures, i), numbers, i % 2 ? SIDE_TOTAL : SIDE_SELF);
}

enum value_type measures_type(const struct measures *measures, size_t measure)
{
    if (measure >= measures->plain)
        return formula_of(measures, measure)->is_share ? VALUE_SHARE : VALUE_FIGURE;
    return measures->profile->metrics.items[measure / 2].is_time ? VALUE_TIME : VALUE_INTEGER;
}

static uint64_t to_nanoseconds(double seconds)
{
    return (uint64_t)llround(MAX(MIN(seconds * NS_PER_SECOND, 9e18), -9e18));
}

struct value measures_value_like(enum value_type type, double number)
{
    if (!isfinite(number))
        return value_text(NULL);
    if (type == VALUE_TIME)
        return value_number(VALUE_TIME, to_nanoseconds(number));
    // Adding 0 takes the sign from a negative one.
    return (struct value){type == VALUE_INTEGER ? VALUE_AMOUNT : type, .share = number + 0.0};
}

struct value measures_change_like(enum value_type type, double number)
{
    struct value change = measures_value_like(type, number);
    change.type = change.type == VALUE_TIME ? VALUE_TIME_CHANGE : change.type;
    return change;
}

struct value measures_value(const struct measures *measures, size_t measure, double number)
{
    return measures_value_like(measures_type(measures, measure), number);
}

void measures_drop(struct measures *measures)
{
    derived_drop(&measures->derived);
    free(measures->columns);
}
