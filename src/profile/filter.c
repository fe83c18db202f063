#include "profile/filter.h"

#include <sys/param.h>

const char *const filter_names[FILTER_KINDS] = {"--thread", "--process", "--cpu",   "--time",
                                                "--mark",   "--focus",   "--ignore"};

bool filter_admits(const struct filter *filter, enum filter_kind kind, uint64_t number)
{
    if (!filter_has(filter, kind))
        return true;
    const struct ranges *ranges = &filter->ranges[kind];
    size_t rank = VECTOR_RANK(&ranges->each, start, number);
    return rank && number < ranges->each.items[rank - 1].end;
}

void filter_describe(struct text *out, const struct filter *filter)
{
    VECTOR_EACH(condition, &filter->conditions) {
        text_format(out, "%s%s ", condition == filter->conditions.items ? "" : " ",
                    filter_names[condition->kind]);
        text_add_shell_word(out, condition->text);
    }
}

void filter_drop(struct filter *filter)
{
    VECTOR_EACH(condition, &filter->conditions) {
        if (condition->pattern)
            regfree(condition->pattern);
        free(condition->pattern);
    }
    VECTOR_FREE(&filter->conditions);
    for (size_t kind = 0; kind < COUNT_OF(filter->ranges); kind++)
        ranges_drop(&filter->ranges[kind]);
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct range *)a)->start, ((const struct range *)b)->start);
}

void ranges_join(struct ranges *ranges)
{
    VECTOR_SORT(&ranges->each, by_start);
    struct range *items = ranges->each.items;
    size_t kept = 0;
    VECTOR_EACH(range, &ranges->each) {
        if (kept && range->start <= items[kept - 1].end)
            items[kept - 1].end = MAX(items[kept - 1].end, range->end);
        else
            items[kept++] = *range;
    }
    ranges->each.count = kept;
}

void ranges_drop(struct ranges *ranges)
{
    VECTOR_FREE(&ranges->each);
}
