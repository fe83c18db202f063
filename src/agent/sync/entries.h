// What is written in assembly: the exported entries, and the calls of the program's bodies.
#pragma once

#include "agent/arch.h"
#include "agent/stack.h"
#include "agent/sync/entry.h"

enum {
    CALL_REGISTERS = 6,
    TASK_STUBS = 2048
};

// A call that an entry has caught, as it lies on the stack. Where more arguments come in registers,
// the entry puts those right below the caller's frame, as the first of the further ones.
struct call {
    uint64_t arguments[CALL_REGISTERS];
    uint64_t frame_pointer, return_address;
    uint64_t further[];
};

struct outcome {
    uint64_t result;
    void *jump; // unless it is NULL, the call goes on there instead, with `arguments`
};

extern const struct entry entries_table[];

// The entries lead to these. The last two spare a lock the general way.
struct outcome gomp_dispatch(struct call *call, const struct entry *entry);
void gomp_set_lock(void *lock, const struct entry *entry);
void gomp_unset_lock(void *lock, const struct entry *entry);
void gomp_run_task(void *data, uint32_t stub);

// A function that calls `gomp_run_task` with that number.
uint64_t entries_task_stub(uint32_t number);
// A tail call in `body` returns to `entries_body_return`.
void entries_call_body(void *data, uint64_t body);
extern const char entries_body_return[];
// The entry that starts at this address, or NULL.
const struct entry *entries_at(uint64_t address);

static inline struct caller call_caller(const struct call *call)
{
    return (struct caller){call->return_address, (uintptr_t)(call->further + ARCH_SPILLED_WORDS),
                           call->frame_pointer};
}

// That of the function in which this stands.
#define OWN_CALLER()                                                            \
    ((struct caller){return_address_of((uintptr_t)__builtin_return_address(0)), \
                     (uintptr_t)__builtin_dwarf_cfa(),                          \
                     *(const uint64_t *)__builtin_frame_address(0)})
