// A vector whose places are used again. Items are known by index, since growth moves them.
// Zero is empty.
#pragma once

#include "base/vector.h"

#define POOL(type)               \
    struct {                     \
        VECTOR(type) all;        \
        VECTOR(uint32_t) unused; \
    }

// The index of an item whose contents are anything.
#define POOL_TAKE(pool)                                                  \
    ((pool)->unused.count ? (pool)->unused.items[--(pool)->unused.count] \
                          : ((void)VECTOR_ADD(&(pool)->all), (uint32_t)(pool)->all.count - 1))
#define POOL_AT(pool, index) (&(pool)->all.items[index])
#define POOL_GIVE(pool, index) (*VECTOR_ADD(&(pool)->unused) = (index))
#define POOL_COUNT(pool) ((pool)->all.count - (pool)->unused.count)
#define POOL_FREE(pool) (VECTOR_FREE(&(pool)->all), VECTOR_FREE(&(pool)->unused))
