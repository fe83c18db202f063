// A typed, growing array. Zero is the empty vector; growth moves the items.
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define VECTOR_ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

// Appends a zeroed item and gives its address.
#define VECTOR_ADD(vector)                                                                     \
    ((vector)->items = vector_make_room((vector)->items, (vector)->count, &(vector)->capacity, \
                                        VECTOR_ITEM_SIZE(vector)),                             \
     &(vector)->items[(vector)->count++])

// Makes room for `more` items at once, which saves copying a large vector as it grows.
#define VECTOR_RESERVE(vector, more)                    \
    ((vector)->capacity = (vector)->count + (more) + 1, \
     (vector)->items =                                  \
         memory_resize((vector)->items, (vector)->capacity, VECTOR_ITEM_SIZE(vector)))

#define VECTOR_EACH(item, vector)                                \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items; \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define VECTOR_SORT(vector, compare) \
    vector_sort((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), compare)

// How many items have `field` <= key, in a vector sorted by that uint64_t field.
#define VECTOR_RANK(vector, field, key)                                     \
    vector_rank((vector)->items, (vector)->count, VECTOR_ITEM_SIZE(vector), \
                offsetof(__typeof__(*(vector)->items), field), key)

// Takes out the item that equals `value`, and moves the last into its place.
#define VECTOR_REMOVE(vector, value) \
    VECTOR_EACH(removed, vector)     \
        if (*removed == (value))     \
    *removed = (vector)->items[--(vector)->count]

#define VECTOR_FREE(vector) free((vector)->items)

// -1, 0 or 1, for comparison functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *vector_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count == *capacity || !items) {
        *capacity = count ? count * 2 : 8;
        items = memory_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

static inline void vector_sort(void *items, size_t count, size_t size,
                               int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

static inline size_t vector_rank(const void *items, size_t count, size_t size, size_t offset,
                                 uint64_t key)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size + offset) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
