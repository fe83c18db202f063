// The kernel's part of a stack, from the call chain of a perf event's sample. Signal-safe.
#pragma once

#include <linux/perf_event.h>

#include "format/records.h"

struct kernel_chain {
    uint64_t frames[PERF_MAX_STACK_DEPTH]; // innermost first
    size_t count;
};

static inline void kernel_chain_add(struct kernel_chain *chain, uint64_t word)
{
    if (word >= (uint64_t)PERF_CONTEXT_MAX || chain->count == PERF_MAX_STACK_DEPTH)
        return;
    uint64_t address = chain->count ? word - 1 : word; // inside the call
    chain->frames[chain->count++] = frame_make(FRAME_KERNEL, address);
}
