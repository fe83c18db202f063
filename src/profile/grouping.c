#include "profile/grouping.h"

#include "base/map.h"
#include "base/memory.h"

static uint32_t part_at(const void *items, size_t size, const uint32_t *part_of, size_t index)
{
    uint32_t thread =
        size ? *(const uint32_t *)((const char *)items + index * size) : (uint32_t)index;
    return part_of ? part_of[thread] : thread;
}

struct grouping grouping_create(const void *items, size_t count, size_t size,
                                const uint32_t *part_of, size_t parts)
{
    struct grouping grouping = {NEW_ARRAY(size_t, parts + 2), NEW_ARRAY(size_t, count)};
    for (size_t i = 0; i < count; i++) {
        uint32_t part = part_at(items, size, part_of, i);
        if (part != NONE)
            grouping.starts[part + 2]++;
    }
    for (size_t i = 0; i < parts; i++)
        grouping.starts[i + 2] += grouping.starts[i + 1];
    for (size_t i = 0; i < count; i++) {
        uint32_t part = part_at(items, size, part_of, i);
        if (part != NONE)
            grouping.order[grouping.starts[part + 1]++] = i;
    }
    return grouping;
}

struct grouping grouping_of_threads(size_t count, const uint32_t *part_of, size_t parts)
{
    return grouping_create(NULL, count, 0, part_of, parts);
}

void grouping_drop(struct grouping *grouping)
{
    free(grouping->starts);
    free(grouping->order);
}
