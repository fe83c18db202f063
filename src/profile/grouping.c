#include "profile/grouping.h"

#include "base/map.h"
#include "base/memory.h"

static uint32_t thread_at(const void *items, size_t size, size_t index)
{
    return *(const uint32_t *)((const char *)items + index * size);
}

struct grouping grouping_create(const void *items, size_t count, size_t size,
                                const uint32_t *part_of, size_t parts)
{
    struct grouping grouping = {NEW_ARRAY(size_t, parts + 2), NEW_ARRAY(size_t, count)};
    for (size_t i = 0; i < count; i++)
        if (part_of[thread_at(items, size, i)] != NONE)
            grouping.starts[part_of[thread_at(items, size, i)] + 2]++;
    for (size_t i = 0; i < parts; i++)
        grouping.starts[i + 2] += grouping.starts[i + 1];
    for (size_t i = 0; i < count; i++)
        if (part_of[thread_at(items, size, i)] != NONE)
            grouping.order[grouping.starts[part_of[thread_at(items, size, i)] + 1]++] = i;
    return grouping;
}

void grouping_drop(struct grouping *grouping)
{
    free(grouping->starts);
    free(grouping->order);
}
