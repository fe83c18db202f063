// How a function that keeps a frame pointer leads to its caller, by each processor's convention.
#pragma once

#include "unwind/recipe.h"

#if defined(__powerpc64__) // every frame starts with the address of its caller's
#define FRAME_RECORD_ENDS_FRAME true
static const struct recipe frame_pointer_recipe = {
    RECIPE_GENERAL, REGISTER_SP, .indirect = true,
    .saved = {{SAVED_AT_CFA, 0, 2 * WORD_SIZE},
              [PRESERVED_FP... PRESERVED_COUNT - 1] = {SAVED_LOST}}};
#elif defined(__arm__) || defined(__mips__) // they have no convention
#define FRAME_RECORD_ENDS_FRAME true
static const struct recipe frame_pointer_recipe = {RECIPE_NONE};
#elif defined(__aarch64__)
#define FRAME_RECORD_ENDS_FRAME false
static const struct recipe frame_pointer_recipe = {
    RECIPE_GENERAL, REGISTER_FP, .offset = 2 * WORD_SIZE,
    .saved = {{SAVED_AT_CFA, 0, -WORD_SIZE}, {SAVED_AT_CFA, 0, -2 * WORD_SIZE}}};
#else
#define FRAME_RECORD_ENDS_FRAME true
static const struct recipe frame_pointer_recipe = {
    RECIPE_GENERAL, REGISTER_FP, .offset = 2 * WORD_SIZE,
    .saved = {{SAVED_AT_CFA, 0, -WORD_SIZE},
              {SAVED_AT_CFA, 0, -2 * WORD_SIZE},
              [PRESERVED_FP + 1 ... PRESERVED_COUNT - 1] = {SAVED_LOST}}};
#endif
