// A lock for rare, short work. Zero is unlocked.
// If a signal handler takes it, hold it only with all signals blocked, and wait for nothing of the
// program's meanwhile: then neither a handler nor the program can keep the holder from finishing.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>

#include "base/sys.h"

enum {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_CONTENDED
};

struct lock {
    _Atomic int state;
};

static inline bool lock_try(struct lock *lock)
{
    int expected = LOCK_FREE;
    return atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD);
}

static inline void lock_acquire(struct lock *lock)
{
    if (lock_try(lock))
        return;
    while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
        SYS(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, NULL);
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED)
        SYS(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}
