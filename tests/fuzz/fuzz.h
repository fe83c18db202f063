// What the fuzz targets share. seeds.py writes their first inputs.
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))

_Noreturn static inline void fail(const char *condition)
{
    fprintf(stderr, "this does not hold: %s\n", condition);
    abort();
}

// A block of just that size, so that the sanitizer sees any read past it. The caller frees it.
static inline uint8_t *copy_of(struct cursor bytes)
{
    uint8_t *copy = NEW_ARRAY(uint8_t, cursor_left(&bytes));
    return cursor_left(&bytes) ? memcpy(copy, bytes.at, cursor_left(&bytes)) : copy;
}

// Takes a part that starts with its size in two bytes, or what there is of it.
static inline struct cursor take_part(struct cursor *input)
{
    uint64_t size = cursor_unsigned(input, 2);
    return cursor_take(input, size < cursor_left(input) ? size : cursor_left(input));
}
