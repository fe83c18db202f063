#include "base/arena.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    BLOCK_SIZE = 32 * 1024
};

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + 8) & ~(size_t)7;
    if (size > arena->left) {
        arena->left = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        struct arena_block *block = memory_array(1, sizeof *block + arena->left);
        block->next = arena->blocks;
        arena->blocks = block;
        arena->next = block->bytes;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    char *copy = arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    SCOPED(text) text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    return arena_copy(arena, text.chars, text.length);
}

void arena_adopt(struct arena *arena, struct arena *other)
{
    struct arena_block **last = &other->blocks;
    while (*last)
        last = &(*last)->next;
    *last = arena->blocks;
    arena->blocks = other->blocks;
    *other = (struct arena){0};
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct arena){0};
}
