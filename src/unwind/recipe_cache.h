// Recipes by frame, shared by all threads without a lock. Signal-safe. Zero is the empty cache.
//
// Few recipes are distinct, so each is stored once and never changes. A slot is then one atomic
// word that holds a frame and a recipe's number: it cannot tear, and replacing it needs no
// protocol. A frame names a module instance, so a slot never goes stale.
// recipe_cache.pml models it.
#pragma once

#include <stdatomic.h>

#include "format/records.h"
#include "unwind/recipe.h"

enum {
    RECIPE_BUCKET_BITS = 14,
    RECIPE_BUCKETS = 1 << RECIPE_BUCKET_BITS,
    RECIPE_WAYS = 4,
    // The bucket stands for the frame's low bits, which leaves them free for the number.
    RECIPE_LIMIT = RECIPE_BUCKETS,
};

struct recipe_cache {
    _Alignas(64) _Atomic uint64_t slots[RECIPE_BUCKETS][RECIPE_WAYS];
    struct recipe recipes[RECIPE_LIMIT];
    _Atomic uint16_t by_content[2 * RECIPE_LIMIT]; // numbers from 1; 0 is free
    _Atomic uint32_t recipe_count;
};

static inline size_t recipe_cache_bucket(uint64_t frame)
{
    uint64_t high = frame >> RECIPE_BUCKET_BITS;
    return (frame + high * 0x2545 + frame_space(frame) * 0x1d37) % RECIPE_BUCKETS;
}

// NULL on a miss. The recipe lives as long as the cache. `frame` must be in a module's space.
static inline const struct recipe *recipe_cache_find(struct recipe_cache *cache, uint64_t frame)
{
    _Atomic uint64_t *bucket = cache->slots[recipe_cache_bucket(frame)];
    for (int way = 0; way < RECIPE_WAYS; way++) {
        uint64_t slot = atomic_load_explicit(&bucket[way], memory_order_acquire);
        if ((slot ^ frame) < RECIPE_BUCKETS)
            return &cache->recipes[slot % RECIPE_BUCKETS];
    }
    return NULL;
}

// Does nothing if the cache has no room for another distinct recipe.
void recipe_cache_add(struct recipe_cache *cache, uint64_t frame, const struct recipe *recipe);
