#include "agent/sync/entries.h"

#include "agent/sync/gomp_locks.h"
#include "agent/sync/gomp_table.h"

enum {
    ENTRY_SIZE = 32,
    STUB_SIZE = 16
};

#define X(name, version, shape, construct) {#name, #version, SHAPE_##shape, CONSTRUCT_##construct},
__attribute__((used)) const struct entry entries_table[] = {GOMP_TABLE(X, X)};
#undef X

extern const char entries_first[], entries_first_stub[];

uint64_t entries_task_stub(uint32_t number)
{
    return (uintptr_t)entries_first_stub + (uint64_t)number * STUB_SIZE;
}

const struct entry *entries_at(uint64_t address)
{
    uint64_t index = (address - (uintptr_t)entries_first) / ENTRY_SIZE;
    return index < sizeof entries_table / sizeof *entries_table ? &entries_table[index]
                                                                : gomp_locks_entry_at(address);
}
