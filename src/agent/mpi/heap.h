// Memory for what lives as long as a request or a communicator, apart from the program's malloc.
// What is freed is used again, and never unmapped.
#pragma once

#include "base/lock.h"

// Whether several threads may be in MPI at once.
extern bool heap_is_shared;
extern struct lock heap_lock;

// The lock covers the tables that use the heap, too. No signal handler takes it.
static inline void heap_enter(void)
{
    if (heap_is_shared)
        lock_acquire(&heap_lock);
}

static inline void heap_leave(void)
{
    if (heap_is_shared)
        lock_release(&heap_lock);
}

// Both need the lock. The memory is not zeroed, and is NULL if there is none.
void *heap_allocate(size_t size);
void heap_free(void *memory, size_t size);
