#include "compat/gprofng/selection.h"

static struct ranges copy_of(const struct ranges *ranges)
{
    struct ranges copy = {0};
    VECTOR_EACH(range, &ranges->each)
        *VECTOR_ADD(&copy.each) = *range;
    return copy;
}

void selection_narrow(struct selection *selection, enum property property,
                      const struct ranges *values)
{
    struct ranges *ranges = &selection->excluded[property];
    ranges_invert(ranges);
    ranges_intersect(ranges, values);
    ranges_invert(ranges);
}

static bool excludes(const struct selection *selection, enum property property, uint64_t value)
{
    return ranges_hold(&selection->excluded[property], value, &(uint64_t){0});
}

// Takes over the ranges.
static void set_ranges(struct profile *profile, enum filter_kind kind, struct ranges ranges)
{
    struct filter *filter = &profile->filter;
    *VECTOR_ADD(&filter->conditions) = (struct condition){kind, ""};
    filter->kinds |= 1U << kind;
    filter->ranges[kind] = ranges;
}

static void translate_ranges(const struct selection *selection, enum property property,
                             enum filter_kind kind, struct profile *profile)
{
    if (!selection->excluded[property].each.count)
        return;
    struct ranges kept = copy_of(&selection->excluded[property]);
    ranges_invert(&kept);
    if (property == PROPERTY_THREAD) { // gprofng counts them from 1
        ranges_intersect(&kept, &(struct ranges){{&(struct range){1, UINT64_MAX}, 1}});
        VECTOR_EACH(range, &kept.each)
            *range = (struct range){range->start - 1, range->end - 1};
    }
    set_ranges(profile, kind, kept);
}

static void translate_processes(const struct selection *selection, const struct profile *whole,
                                size_t number, struct profile *profile)
{
    struct ranges kept = {0};
    for (size_t i = 0; i < whole->processes.count; i++)
        if (!excludes(selection, PROPERTY_EXPERIMENT, number) &&
            !excludes(selection, PROPERTY_PID, whole->processes.items[i].pid))
            *VECTOR_ADD(&kept.each) = (struct range){i, i + 1};
    if (kept.each.count == whole->processes.count) {
        ranges_drop(&kept);
        return;
    }
    ranges_join(&kept);
    set_ranges(profile, FILTER_PROCESS, kept);
}

void selection_translate(const struct selection *selection, const struct profile *whole,
                         size_t number, struct profile *profile)
{
    translate_ranges(selection, PROPERTY_THREAD, FILTER_THREAD, profile);
    translate_ranges(selection, PROPERTY_PROCESSOR, FILTER_CPU, profile);
    translate_ranges(selection, PROPERTY_TIME, FILTER_TIME, profile);
    translate_processes(selection, whole, number, profile);
    unsigned clauses = 0;
    VECTOR_EACH(test, &selection->stack) {
        regex_t *pattern = NEW(regex_t);
        if (regcomp(pattern, test->pattern, REG_EXTENDED | REG_NOSUB))
            memory_checked(NULL); // it was found valid
        enum filter_kind kind = test->is_absent ? FILTER_IGNORE : FILTER_FOCUS;
        *VECTOR_ADD(&profile->filter.conditions) =
            (struct condition){kind, arena_string(&profile->arena, test->pattern), pattern,
                               test->is_absent ? 0 : clauses++};
        profile->filter.kinds |= 1U << kind;
    }
}

void selection_drop(struct selection *selection)
{
    for (size_t i = 0; i < PROPERTIES; i++)
        ranges_drop(&selection->excluded[i]);
    VECTOR_EACH(test, &selection->stack)
        free(test->pattern);
    VECTOR_FREE(&selection->stack);
}
