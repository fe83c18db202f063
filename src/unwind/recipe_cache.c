#include "unwind/recipe_cache.h"

#include "base/hash.h"

// The recipe's number, or 0 if there is no room. Two threads that race to store equal recipes
// may waste a number, which is harmless.
static uint32_t intern(struct recipe_cache *cache, const struct recipe *recipe)
{
    uint32_t mine = 0;
    // `by_content` is never more than half full, so the search ends.
    for (size_t index = XXH3_64bits(recipe, sizeof *recipe);; index++) {
        _Atomic uint16_t *entry = &cache->by_content[index % (2 * (size_t)RECIPE_LIMIT)];
        uint16_t number = atomic_load_explicit(entry, memory_order_acquire);
        if (!number) {
            if (!mine) {
                if (atomic_load_explicit(&cache->recipe_count, memory_order_relaxed) >=
                    RECIPE_LIMIT)
                    return 0;
                mine = atomic_fetch_add_explicit(&cache->recipe_count, 1, memory_order_relaxed) + 1;
                if (mine >= RECIPE_LIMIT)
                    return 0;
                cache->recipes[mine] = *recipe;
            }
            if (atomic_compare_exchange_strong_explicit(entry, &number, (uint16_t)mine,
                                                        memory_order_acq_rel, memory_order_acquire))
                return mine;
        }
        if (memcmp(&cache->recipes[number], recipe, sizeof *recipe) == 0)
            return number;
    }
}

void recipe_cache_add(struct recipe_cache *cache, uint64_t frame, const struct recipe *recipe)
{
    uint32_t number = intern(cache, recipe);
    if (!number)
        return;
    // The newest goes first and the oldest drops out. A race can only lose or double a slot.
    _Atomic uint64_t *bucket = cache->slots[recipe_cache_bucket(frame)];
    uint64_t slot = frame - frame % RECIPE_BUCKETS + number;
    for (int way = 0; way < RECIPE_WAYS && slot; way++)
        slot = atomic_exchange_explicit(&bucket[way], slot, memory_order_acq_rel);
}
