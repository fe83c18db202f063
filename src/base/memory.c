#include "base/memory.h"

static void (*on_exhaustion)(void);

void memory_on_exhaustion(void (*handler)(void))
{
    on_exhaustion = handler;
}

void *memory_checked(void *memory)
{
    if (memory)
        return memory;
    if (on_exhaustion)
        on_exhaustion();
    abort();
}

void *memory_array(size_t count, size_t size)
{
    return memory_checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return memory_checked(reallocarray(old, count ? count : 1, size));
}
