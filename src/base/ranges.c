#include "base/ranges.h"

#include <inttypes.h>
#include <sys/param.h>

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

bool ranges_hold(const struct ranges *ranges, uint64_t number, uint64_t *until)
{
    size_t rank = VECTOR_RANK(&ranges->each, start, number);
    bool is_held = rank && number < ranges->each.items[rank - 1].end;
    if (is_held)
        *until = MIN(*until, ranges->each.items[rank - 1].end);
    else if (rank < ranges->each.count)
        *until = MIN(*until, ranges->each.items[rank].start);
    return is_held;
}

void ranges_invert(struct ranges *ranges)
{
    struct ranges gaps = {0};
    uint64_t start = 0;
    VECTOR_EACH(range, &ranges->each) {
        if (range->start > start)
            *VECTOR_ADD(&gaps.each) = (struct range){start, range->start};
        start = range->end;
    }
    if (start < UINT64_MAX)
        *VECTOR_ADD(&gaps.each) = (struct range){start, UINT64_MAX};
    ranges_drop(ranges);
    *ranges = gaps;
}

void ranges_intersect(struct ranges *ranges, const struct ranges *other)
{
    struct ranges common = {0};
    VECTOR_EACH(range, &ranges->each) {
        for (uint64_t start = range->start, until; start < range->end; start = until) {
            until = range->end;
            if (ranges_hold(other, start, &until))
                *VECTOR_ADD(&common.each) = (struct range){start, until};
        }
    }
    ranges_drop(ranges);
    *ranges = common;
}

void ranges_describe(struct text *out, const struct ranges *ranges)
{
    VECTOR_EACH(range, &ranges->each) {
        text_format(out, "%s%" PRIu64, range == ranges->each.items ? "" : ",", range->start);
        if (range->end - range->start > 1)
            text_format(out, "-%" PRIu64, range->end - 1);
    }
}

void ranges_drop(struct ranges *ranges)
{
    VECTOR_FREE(&ranges->each);
}
