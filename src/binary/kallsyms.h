// The running kernel's functions, from /proc/kallsyms.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/vector.h"

struct kernel_symbol {
    uint64_t start, end;
    const char *name;
};

// Zero is empty.
struct kernel_symbols {
    VECTOR(struct kernel_symbol) list;
};

// False where the kernel hides them from this user.
bool kallsyms_has_addresses(void);
// Adds at least those that start up to `highest`, sorted. The names live in `arena`.
void kallsyms_read(struct kernel_symbols *symbols, uint64_t highest, struct arena *arena);
void kernel_symbols_sort(struct kernel_symbols *symbols);
// In sorted symbols; NULL if none holds the address.
const struct kernel_symbol *kernel_symbols_find(const struct kernel_symbols *symbols,
                                                uint64_t address);
void kernel_symbols_drop(struct kernel_symbols *symbols);
