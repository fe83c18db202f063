// The clock for timing calls: the cycle counter, where the kernel trusts it too. Signal-safe.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/sys.h"

extern _Atomic bool ticks_are_cycles;
extern uint64_t ticks_overhead; // what an empty interval measures
extern uint64_t ticks_per_microsecond;

// A moment on both clocks, and their ratio until then.
struct ticks_scale {
    uint64_t ticks, time;
    double nanoseconds; // of a tick
};

// Before any of the others, and with all signals blocked.
void ticks_configure(void);
// The program is about to forbid that counter. This may come first.
void ticks_avoid_cycle_counter(void);
struct ticks_scale ticks_scale(void);
uint64_t ticks_from_time(void);

static inline uint64_t ticks_now(void)
{
    return __builtin_expect(atomic_load_explicit(&ticks_are_cycles, memory_order_relaxed), true)
               ? sys_read_ticks()
               : ticks_from_time();
}

// The counters of two processors may differ a little.
static inline uint64_t ticks_between(uint64_t earlier, uint64_t later)
{
    return later > earlier ? later - earlier : 0;
}

static inline uint64_t ticks_to_time(const struct ticks_scale *scale, uint64_t ticks)
{
    return (uint64_t)((double)ticks * scale->nanoseconds);
}
