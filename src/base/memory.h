// Allocation for the commands. The agent never allocates, and does not use this.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Releases the variable when it leaves scope: `SCOPED(table) *table`, given `table_drop`.
#define SCOPED(type) __attribute__((cleanup(type##_drop))) struct type
#define SCOPED_FREE __attribute__((cleanup(memory_drop)))

// No allocation returns NULL: running out calls `handler`, which must not return.
void memory_on_exhaustion(void (*handler)(void));

// The same for what a library has allocated.
void *memory_checked(void *memory) __attribute__((returns_nonnull));
// Zeroed.
void *memory_array(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW_ARRAY(type, count) ((type *)memory_array(count, sizeof(type)))
#define NEW(type) NEW_ARRAY(type, 1)

static inline void memory_drop(void *slot)
{
    free(*(void **)slot);
}
