// OpenMP's locks under libgomp. A lock is tried first, so only a real wait reads the clock. The
// usual way, from the same site as the last time and untimed, takes as few instructions as it can.
#include "agent/sync/gomp_locks.h"

#include "agent/sync/gomp_sites.h"
#include "agent/sync/gomp_table.h"
#include "agent/sync/holds.h"

typedef void lock_action(void *lock);
typedef int lock_trial(void *lock);

static void wait_for(struct member *member, const struct site *site, void *lock)
{
    member_sums(member, site)[TALLY_CONTENDED]++;
    member_begin_wait(member, site, (uintptr_t)lock);
    ((lock_action *)site->callees.real)(lock);
    member_end_wait(member);
}

__attribute__((noinline, cold)) static void wait_for_quick_lock(void)
{
    struct member *member = member_current;
    struct quick_hold hold = member->quick;
    member->quick.lock = 0;
    wait_for(member, hold.site, (void *)hold.lock);
    member->quick = hold;
}

static inline void count_quickly(struct quick_hold *quick, void *lock)
{
    quick->tally->countdown--;
    quick->tally->sums[TALLY_COUNT]++;
    quick->lock = (uintptr_t)lock;
}

static inline void set_quickly(struct quick_hold *quick, void *lock)
{
    count_quickly(quick, lock);
    if (!((lock_trial *)quick->site->callees.helper)(lock))
        wait_for_quick_lock();
}

__attribute__((noinline)) static void set_slowly(void *lock, const struct entry *entry,
                                                 uint64_t return_address)
{
    struct site *site = gomp_site(entry, return_address, 0);
    struct member *member = site->callees.helper && site->callees.closer ? gomp_member(site) : NULL;
    if (!member) {
        ((lock_action *)site->callees.real)(lock);
        return;
    }
    struct tally *tally = &member->tallies[site->number];
    if (tally->countdown && !member->quick.lock && !site->detail) {
        member->quick = (struct quick_hold){0,
                                            site->callees.lock_is_word ? return_address : 0,
                                            site,
                                            tally,
                                            entry + LOCK_UNSET,
                                            site->callees.closer};
        set_quickly(&member->quick, lock);
        return;
    }
    uint64_t entered = member_trace_time();
    tally->sums[TALLY_COUNT]++;
    if (!((lock_trial *)site->callees.helper)(lock))
        wait_for(member, site, lock);
    member_trace(member, site, entered);
    holds_begin(member, site, (uintptr_t)lock);
}

__attribute__((used)) void gomp_set_lock(void *lock, const struct entry *entry)
{
    uint64_t return_address = (uintptr_t)__builtin_return_address(0);
    struct member *member = member_current;
    if (__builtin_expect(member && !member->quick.lock &&
                             member->quick.site->return_address == return_address &&
                             member->quick.site->entry == entry && member->quick.tally->countdown,
                         true))
        set_quickly(&member->quick, lock);
    else
        set_slowly(lock, entry, return_address);
}

__attribute__((noinline)) static void unset_slowly(void *lock, const struct entry *entry,
                                                   uint64_t return_address)
{
    uint64_t entered = member_trace_time();
    struct site *site = gomp_site(entry, return_address, 0);
    struct member *member = gomp_member(site);
    if (member && member->quick.lock == (uintptr_t)lock)
        member->quick.lock = 0;
    else if (member)
        holds_end(member, (uintptr_t)lock, site);
    if (!member || !members_trace) {
        ((lock_action *)site->callees.real)(lock);
        return;
    }
    ((lock_action *)site->callees.real)(lock);
    member_trace(member, site, entered);
}

__attribute__((used)) void gomp_unset_lock(void *lock, const struct entry *entry)
{
    struct member *member = member_current;
    if (__builtin_expect(!member || member->quick.lock != (uintptr_t)lock ||
                             member->quick.closing_entry != entry,
                         false)) {
        unset_slowly(lock, entry, (uintptr_t)__builtin_return_address(0));
        return;
    }
    member->quick.lock = 0;
    ((lock_action *)member->quick.closer)(lock);
}

// These two change a lock's word by themselves, and no entry in assembly comes before them. A
// processor overlaps the cache misses of as many locks as it can look ahead, so each call or jump
// on the way costs far more than its own time.
__attribute__((always_inline)) static inline void
set_word(_Atomic int *lock, const struct entry *entry, uint64_t return_address)
{
    struct member *member = member_current;
    if (__builtin_expect(!member ||
                             ((member->quick.word_return ^ return_address) | member->quick.lock) ||
                             !member->quick.tally->countdown,
                         false)) {
        set_slowly(lock, entry, return_address);
        return;
    }
    count_quickly(&member->quick, lock);
    if (!atomic_compare_exchange_strong_explicit(lock, &(int){0}, 1, memory_order_acquire,
                                                 memory_order_relaxed))
        wait_for_quick_lock();
}

__attribute__((always_inline)) static inline void
unset_word(_Atomic int *lock, const struct entry *entry, uint64_t return_address)
{
    struct member *member = member_current;
    if (__builtin_expect(!member || member->quick.lock != (uintptr_t)lock ||
                             !member->quick.word_return,
                         false)) {
        unset_slowly(lock, entry, return_address);
        return;
    }
    member->quick.lock = 0;
    if (!atomic_compare_exchange_strong_explicit(lock, &(int){1}, 0, memory_order_release,
                                                 memory_order_relaxed))
        ((lock_action *)member->quick.closer)(lock); // which wakes a waiter
}

#define DIRECT_ENTRIES(X)                        \
    X(omp_set_lock, set_word, 0)                 \
    X(omp_unset_lock, unset_word, LOCK_UNSET)    \
    X(omp_set_lock_, set_word, LOCK_FAMILY_SIZE) \
    X(omp_unset_lock_, unset_word, LOCK_FAMILY_SIZE + LOCK_UNSET)

#define X(name, work, place)                                                       \
    void wrapper_##name(_Atomic int *lock);                                        \
    __asm__(".symver wrapper_" #name ", " #name "@OMP_3.0");                       \
    __attribute__((visibility("default"), section("sonde_word_locks"),             \
                   aligned(64))) void wrapper_##name(_Atomic int *lock)            \
    {                                                                              \
        work(lock, &entries_table[place], (uintptr_t)__builtin_return_address(0)); \
    }
DIRECT_ENTRIES(X)
#undef X

const struct entry *gomp_locks_entry_at(uint64_t address)
{
#define X(name, work, place)                  \
    if (address == (uintptr_t)wrapper_##name) \
        return &entries_table[place];
    DIRECT_ENTRIES(X)
#undef X
    return NULL;
}

bool gomp_locks_do_work_at(uint64_t address)
{
    extern const char start[] __asm__("__start_sonde_word_locks"),
        end[] __asm__("__stop_sonde_word_locks");
    return address >= (uintptr_t)start && address < (uintptr_t)end;
}
