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
    return offset < memory->size && offset + sizeof(uintptr_t) <= memory->size;
}

// The window must hold it.
static inline uint64_t stack_memory_word(const struct stack_memory *memory, uint64_t address)
{
    uintptr_t word;
    memcpy(&word, (const void *)(uintptr_t)(address + memory->displacement), sizeof word);
    return word;
}

static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (!stack_memory_holds(memory, address) && !(memory->reach && memory->reach(memory, address)))
        return false;
    *word = stack_memory_word(memory, address);
    return true;
}
