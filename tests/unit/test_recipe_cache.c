#include "base/memory.h"
#include "base/parallel.h"
#include "unit.h"
#include "unwind/recipe_cache.h"

static struct recipe_cache cache;
static _Atomic unsigned hits, mismatches;

static struct recipe recipe_for(uint64_t frame, unsigned distinct)
{
    return (struct recipe){.kind = RECIPE_SIMPLE,
                           .offset = (int32_t)((frame ^ frame >> 45) % distinct)};
}

// Many more frames than slots, in modules that share addresses.
static void churn(void *distinct, size_t job)
{
    for (uint64_t i = 0; i < 200000; i++) {
        uint64_t frame = frame_make(FRAME_FIRST_MODULE + (i + job) % 3, i / 6 * 4099 + job % 2);
        struct recipe expected = recipe_for(frame, *(unsigned *)distinct);
        const struct recipe *found = recipe_cache_find(&cache, frame);
        if (!found)
            recipe_cache_add(&cache, frame, &expected);
        hits += found != NULL;
        mismatches += found && memcmp(found, &expected, sizeof expected) != 0;
    }
}

static void run_churn(unsigned distinct)
{
    memset(&cache, 0, sizeof cache);
    hits = mismatches = 0;
    parallel_for(8, churn, &distinct);
    assert_int_equal(mismatches, 0);
    assert_true(hits > 1000);
}

TEST(threads_never_get_another_frames_recipe)
{
    run_churn(500);
    assert_in_range(cache.recipe_count, 500, 1000);
}

TEST(too_many_distinct_recipes_only_cause_misses)
{
    run_churn(10 * RECIPE_LIMIT);
    assert_true(cache.recipe_count >= RECIPE_LIMIT);
}

RUN_TESTS(CASE(threads_never_get_another_frames_recipe),
          CASE(too_many_distinct_recipes_only_cause_misses))
