// The one way in which a walk reads stack memory. Signal-safe.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct stack_memory {
    // The window: `size` bytes from the address `low` may be read, at address + `displacement`.
    uint64_t low, size, displacement;
    // Moves the window over the word at `address`, if that is safe to read. May be NULL.
    bool (*reach)(struct stack_memory *memory, uint64_t address);
};

static inline bool stack_memory_holds(const struct stack_memory *memory, uint64_t address)
{
    uint64_t offset = address - memory->low;
    return offset < memory->size && offset + sizeof(uint64_t) <= memory->size;
}

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (__builtin_expect(!stack_memory_holds(memory, address), 0) &&
        !(memory->reach && memory->reach(memory, address)))
        return false;
    memcpy(word, (const void *)(uintptr_t)(address + memory->displacement), sizeof *word);
    return true;
}
