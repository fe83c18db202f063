#include "agent/mpi/heap.h"

#include <sys/param.h>

enum {
    LEAST_SIZE = 64,
    SLAB_SIZE = 64 * 1024,
    CLASSES = 64
};

bool heap_is_shared = true;
struct lock heap_lock;

static void *free_lists[CLASSES];
static char *slab;
static size_t slab_left;

static unsigned class_of(size_t size)
{
    return CLASSES - (unsigned)__builtin_clzl(MAX(size, LEAST_SIZE) - 1);
}

void *heap_allocate(size_t size)
{
    unsigned class = class_of(size);
    void **block = free_lists[class];
    if (block) {
        free_lists[class] = *block;
        return block;
    }
    size = (size_t)1 << class;
    if (size >= SLAB_SIZE)
        return sys_map_zeroed(size);
    if (slab_left < size) {
        slab = sys_map_zeroed(SLAB_SIZE);
        slab_left = slab ? SLAB_SIZE : 0;
    }
    return slab ? slab + (slab_left -= size) : NULL;
}

void heap_free(void *memory, size_t size)
{
    *(void **)memory = free_lists[class_of(size)];
    free_lists[class_of(size)] = memory;
}
