// The wrappers of --locks. A lock is tried first, so only a real wait reads the clock.
#include <errno.h>

#include "agent/interpose.h"
#include "agent/sync/member.h"
#include "agent/sync/sync.h"

// clang-format off
#define LOCKS(X) \
    X(pthread_mutex_lock, try_mutex, pthread_mutex_t) \
    X(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_t) \
    X(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_t)
#define TIMED_LOCKS(X) \
    X(pthread_mutex_timedlock, pthread_mutex_t) \
    X(pthread_rwlock_timedrdlock, pthread_rwlock_t) \
    X(pthread_rwlock_timedwrlock, pthread_rwlock_t)
#define CLOCKED_LOCKS(X) \
    X(pthread_mutex_clocklock, pthread_mutex_t) \
    X(pthread_rwlock_clockrdlock, pthread_rwlock_t) \
    X(pthread_rwlock_clockwrlock, pthread_rwlock_t)
// clang-format on

struct wrapped {
    struct entry entry;
    void *wrapper;
    void *_Atomic real;
};

// One call. Its `tally` is NULL if it is not measured.
struct passage {
    void *real;
    struct tally *tally;
    uint64_t began;
};

static struct site *add_site(struct wrapped *wrapped, uint64_t return_address)
{
    int saved_errno = errno;
    struct site model = {return_address, &wrapped->entry, .callees.helper = wrapped->wrapper,
                         .is_measured = true};
    struct site *site = sites_add(&model, 0);
    errno = saved_errno;
    return site;
}

static inline struct passage begin(struct wrapped *wrapped, void *return_address)
{
    if (!wrapped->real)
        wrapped->real = runtimes_next_function(wrapped->entry.name);
    struct passage passage = {wrapped->real};
    struct member *member = sync_interception & INTERCEPT_LOCKS ? member_self() : NULL;
    if (!member)
        return passage;
    struct site *site = sites_find(&wrapped->entry, (uintptr_t)return_address, 0);
    site = site ? site : add_site(wrapped, (uintptr_t)return_address);
    if (site && site->is_measured) {
        passage.tally = &member->tallies[site->number];
        passage.tally->sums[TALLY_COUNT]++;
    }
    return passage;
}

static void start_waiting(struct passage *passage)
{
    passage->began = passage->tally ? ticks_now() : 0;
}

// A shorter one than `least` microseconds is no contention.
static int stop_waiting(const struct passage *passage, int result, uint64_t least)
{
    uint64_t waited = passage->tally ? ticks_between(passage->began, ticks_now()) : 0;
    if (passage->tally && waited >= least * ticks_per_microsecond) {
        passage->tally->sums[TALLY_WAIT] += waited;
        passage->tally->sums[TALLY_CONTENDED]++;
    }
    return result;
}

// glibc's trial keeps a robust mutex that cannot be recovered locked, so those are always timed.
static bool is_robust(const pthread_mutex_t *mutex)
{
    enum {
        ROBUST = 16
    };
    return mutex->__data.__kind & ROBUST;
}

static int try_mutex(pthread_mutex_t *mutex)
{
    return is_robust(mutex) ? ENOTSUP : pthread_mutex_trylock(mutex);
}

#define BEGIN(name)                                                                     \
    static struct wrapped wrapped = {{#name, NULL, SHAPE_WAIT, CONSTRUCT_POSIX}, name}; \
    struct passage passage = begin(&wrapped, __builtin_return_address(0));              \
    __typeof__(name) *real = passage.real

// NOLINTBEGIN(bugprone-macro-parentheses)
#define X(name, trial, type)                                          \
    EXPORT int name(type *lock)                                       \
    {                                                                 \
        BEGIN(name);                                                  \
        int result = passage.tally ? trial(lock) : EBUSY;             \
        if (result != EBUSY && result != ENOTSUP)                     \
            return result;                                            \
        start_waiting(&passage);                                      \
        return stop_waiting(&passage, real(lock), result == ENOTSUP); \
    }
LOCKS(X)
#undef X

// A trial would pass over the check of their deadline, so these are always timed.
#define X(name, type)                                            \
    EXPORT int name(type *lock, const struct timespec *deadline) \
    {                                                            \
        BEGIN(name);                                             \
        start_waiting(&passage);                                 \
        return stop_waiting(&passage, real(lock, deadline), 1);  \
    }
TIMED_LOCKS(X)
#undef X

#if WRAPS_GLIBC(30)
#define X(name, type)                                                             \
    EXPORT int name(type *lock, clockid_t clock, const struct timespec *deadline) \
    {                                                                             \
        BEGIN(name);                                                              \
        start_waiting(&passage);                                                  \
        return stop_waiting(&passage, real(lock, clock, deadline), 1);            \
    }
CLOCKED_LOCKS(X)
#undef X
#endif
// NOLINTEND(bugprone-macro-parentheses)

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    BEGIN(pthread_barrier_wait);
    start_waiting(&passage);
    return stop_waiting(&passage, real(barrier), 0);
}
