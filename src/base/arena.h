// Memory for things that die together. Zero is the empty arena.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

// Zeroed, and aligned for any integer or pointer.
void *arena_alloc(struct arena *arena, size_t size);
// Adds a terminating NUL.
char *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Takes over all that `other` holds, and leaves it empty.
void arena_adopt(struct arena *arena, struct arena *other);
void arena_deinit(struct arena *arena);
