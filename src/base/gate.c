#include "base/gate.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/sys.h"

enum {
    STRIPE_BITS = 4,
    STRIPES = 1 << STRIPE_BITS,
    CACHE_LINE = 64,
    // A thread that was killed or stopped inside must not hold the program up for ever.
    MAX_WAIT_MS = 5000,
};

// How many threads are inside. One counter would pass from core to core with every sample.
static struct {
    _Alignas(CACHE_LINE) _Atomic int count;
} stripes[STRIPES];
static _Atomic bool closed;
static THREAD_LOCAL _Atomic bool inside;
static THREAD_LOCAL volatile pid_t closed_for_child;

static _Atomic int *own_count(void)
{
    return &stripes[(uint64_t)(uintptr_t)&inside * HASH_GOLDEN >> (64 - STRIPE_BITS)].count;
}

bool gate_is_inside(void)
{
    return atomic_load_explicit(&inside, memory_order_relaxed);
}

bool gate_is_closed(void)
{
    return closed || closed_for_child;
}

bool gate_enter(void)
{
    if (gate_is_inside())
        return true;
    ++*own_count(); // first, so that whoever closes the gate either sees this or is seen
    if (gate_is_closed()) {
        --*own_count();
        return false;
    }
    atomic_store_explicit(&inside, true, memory_order_relaxed);
    return true;
}

bool gate_leave(void)
{
    bool was_inside = gate_is_inside() && atomic_exchange(&inside, false);
    if (was_inside)
        --*own_count();
    return was_inside;
}

bool gate_close(void)
{
    return !atomic_exchange(&closed, true);
}

void gate_close_for_child(void)
{
    // The kernel clears this word when the child gives shared memory up, before the parent wakes.
    SYS(SYS_set_tid_address, &closed_for_child);
    closed_for_child = true;
}

bool gate_is_closed_for_child(void)
{
    return closed_for_child;
}

void gate_wait_for_others(void)
{
    const struct timespec nap = {.tv_nsec = NS_PER_MS};
    int waited = 0;
    for (int i = 0; i < STRIPES; i++) {
        int own = gate_is_inside() && &stripes[i].count == own_count();
        while (stripes[i].count > own && (gate_is_inside() || !closed) && waited++ < MAX_WAIT_MS)
            sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, (long)&nap, 0, 0, 0);
    }
}

void gate_after_fork(void)
{
#ifdef SYS_LACKS_WIDE_ATOMICS
    sys_reset_wide_atomics();
#endif
    inside = false;
    for (int i = 0; i < STRIPES; i++)
        atomic_store_explicit(&stripes[i].count, 0, memory_order_relaxed);
}
