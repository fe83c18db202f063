// Walks a stack of the fuzzer's making through one module.
#pragma once

#include "fuzz.h"
#include "unwind/walk.h"

enum {
    CODE_START = 0x1000,
    STACK_START = 0x7000,
    MAX_FRAMES = 12,
};

static struct recipe_cache cache;
static struct code_module loaded;

static inline const struct code_module *find_module(struct walker *walker, uint64_t address)
{
    (void)walker;
    return address - loaded.start < loaded.size ? &loaded : NULL;
}

// Clearing the cache takes longer than a walk, so each input is a new module, as after a dlopen.
static inline void load_module(const uint8_t *code, size_t size)
{
    uint32_t space = loaded.space + 1;
    if (space <= FRAME_FIRST_MODULE || space > UINT16_MAX || cache.recipe_count >= RECIPE_LIMIT) {
        memset(&cache, 0, sizeof cache);
        space = FRAME_FIRST_MODULE;
    }
    loaded = (struct code_module){.start = CODE_START,
                                  .size = size,
                                  .space = space,
                                  .segment_count = 1,
                                  .segments = {{CODE_START, size, code, true}}};
}

static inline void check_recipe(const struct recipe *recipe)
{
    REQUIRE(recipe->kind <= RECIPE_OUTERMOST && recipe->base < REGISTER_COUNT);
    for (int i = 0; i < PRESERVED_COUNT; i++)
        REQUIRE(recipe->saved[i].how <= SAVED_LOST && recipe->saved[i].base < REGISTER_COUNT);
}

// The second walk takes the fast path over the cached recipes, and must find the same frames.
static inline void walk_twice(uint64_t pc, struct cursor stack, const struct decoder *decoder)
{
    SCOPED_FREE uint8_t *memory = copy_of(stack);
    struct walker walker = {
        .memory = {STACK_START, cursor_left(&stack), (uintptr_t)memory - STACK_START, NULL},
        .find_module = find_module,
        .cache = &cache,
        .decoder = decoder,
        .first_frame_low = STACK_START + cursor_left(&stack),
        .first_frame_high = UINT64_MAX};
    struct registers registers = {.known = REGISTERS_ALL};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers.values[number] = STACK_START + number * WORD_SIZE;
    registers.values[REGISTER_SP] = STACK_START;
    registers.values[REGISTER_PC] = pc;

    uint64_t cold[MAX_FRAMES], warm[MAX_FRAMES];
    size_t cold_count, warm_count;
    enum stack_end end = walk_stack(&walker, &registers, cold, MAX_FRAMES, &cold_count);
    REQUIRE(end < STACK_ENDS && cold_count >= 1 && cold_count <= MAX_FRAMES);
    REQUIRE(walk_stack(&walker, &registers, warm, MAX_FRAMES, &warm_count) == end);
    REQUIRE(warm_count == cold_count && !memcmp(cold, warm, cold_count * sizeof *cold));
}
