#include "agent/sync/ompt_locks.h"

#include "agent/sync/entries.h"
#include "agent/sync/holds.h"
#include "agent/sync/ompt_sites.h"

static const char *const trial_names[] = {"omp_test_lock", "omp_test_lock_", "omp_test_nest_lock",
                                          "omp_test_nest_lock_"};
static uint64_t trials[sizeof trial_names / sizeof *trial_names];

static enum construct construct_of(int kind)
{
    static const enum construct constructs[] = {
        [OMPT_LOCK] = CONSTRUCT_LOCK,         [OMPT_TEST_LOCK] = CONSTRUCT_LOCK_TEST,
        [OMPT_NEST] = CONSTRUCT_NEST_LOCK,    [OMPT_TEST_NEST] = CONSTRUCT_NEST_LOCK_TEST,
        [OMPT_CRITICAL] = CONSTRUCT_CRITICAL, [OMPT_ATOMIC] = CONSTRUCT_ATOMIC,
        [OMPT_ORDERED] = CONSTRUCT_ORDERED};
    return constructs[kind >= OMPT_LOCK && kind <= OMPT_ORDERED ? kind : OMPT_CRITICAL];
}

// LLVM 14 reports a lock that is only tested as one that is set.
static bool only_tests(const struct site *site)
{
    const struct entry *wrapped = entries_at(site->callee);
    bool is_trial = wrapped && wrapped->shape == SHAPE_TEST;
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        is_trial |= site->callee && site->callee == trials[i];
    return is_trial;
}

static inline void begin_attempt(struct attempt *attempt, uint64_t lock)
{
    attempt->sums[TALLY_COUNT]++;
    attempt->began = ticks_now();
    atomic_signal_fence(memory_order_release);
    attempt->lock = lock;
}

// The runtime announces each attempt, but reports only one that succeeds.
__attribute__((noinline)) static void acquire_slowly(int kind, uint64_t lock, const void *address)
{
    struct site *site = ompt_site_of(&ompt_openers[construct_of(kind)], address);
    if (site && (kind == OMPT_LOCK || kind == OMPT_NEST) && only_tests(site))
        site = ompt_site_of(&ompt_openers[construct_of(++kind)], address);
    struct member *member = member_current;
    if (!member)
        return;
    member->attempt.lock = 0; // else the last was a test after all, through a pointer
    member->attempt.site = site;
    if (!site)
        return;
    member->attempt.sums = member_sums(member, site);
    if (kind != OMPT_TEST_LOCK && kind != OMPT_TEST_NEST && kind != OMPT_ORDERED) {
        begin_attempt(&member->attempt, lock);
        return;
    }
    member->attempt.sums[TALLY_COUNT]++;
    if (kind == OMPT_ORDERED)
        member_begin_wait(member, site, 0);
    else
        member_trace(member, site, 0);
}

static void on_acquire(int kind, unsigned hint, unsigned implementation, uint64_t lock,
                       const void *address)
{
    (void)hint, (void)implementation;
    struct member *member = member_current;
    const struct site *last = member ? member->attempt.site : NULL;
    if (last && last->return_address == (uintptr_t)address && kind == OMPT_LOCK &&
        last->entry == &ompt_openers[CONSTRUCT_LOCK] && !last->detail)
        begin_attempt(&member->attempt, lock);
    else
        acquire_slowly(kind, lock, address);
}

static void on_acquired(int kind, uint64_t lock, const void *address)
{
    enum {
        FREE_LOCKS_PER_MICROSECOND = 4 // even if their memory is in another processor's cache
    };
    (void)address;
    struct member *member = member_current;
    struct attempt *attempt = member ? &member->attempt : NULL;
    if (!attempt || !attempt->site)
        return;
    if (attempt->lock) {
        uint64_t now = ticks_now();
        if (ticks_between(attempt->began, now) * FREE_LOCKS_PER_MICROSECOND >
            ticks_per_microsecond) {
            attempt->sums[TALLY_CONTENDED]++;
            member_account_attempt(member, now);
        }
        attempt->lock = 0;
        member_trace(member, attempt->site, attempt->began);
    } else if (kind == OMPT_ORDERED) {
        member_trace(member, attempt->site, member_top(member)->began);
        member_end_wait(member);
    }
    struct tally *tally = &member->tallies[attempt->site->number];
    if (tally->countdown && !member->quick.lock) {
        tally->countdown--;
        member->quick.tally = tally;
        member->quick.site = attempt->site;
        member->quick.word_return = 0;
        member->quick.closing_entry = NULL;
        member->quick.lock = lock;
    } else {
        holds_begin(member, attempt->site, lock);
    }
}

__attribute__((noinline)) static void release_slowly(struct member *member, int kind, uint64_t lock,
                                                     const void *address)
{
    const struct hold *hold = holds_find(member, lock);
    const struct site *closer =
        hold && hold->began ? ompt_site_of(&ompt_closers[construct_of(kind)], address) : NULL;
    if (hold)
        holds_end(member, lock, closer);
    if (closer)
        member_trace(member, closer, 0);
}

static void on_released(int kind, uint64_t lock, const void *address)
{
    struct member *member = member_current;
    if (member && member->quick.lock == lock)
        member->quick.lock = 0;
    else if (member)
        release_slowly(member, kind, lock, address);
}

static void on_nest_lock(int endpoint, uint64_t lock, const void *address)
{
    (endpoint == OMPT_BEGIN ? on_acquired : on_released)(OMPT_NEST, lock, address);
}

static void note_call(enum construct construct, const void *address)
{
    const struct site *site = ompt_count_at(construct, address);
    if (site)
        member_trace(member_current, site, 0);
}

static void on_lock_init(int kind, unsigned hint, unsigned implementation, uint64_t lock,
                         const void *address)
{
    (void)hint, (void)implementation, (void)lock;
    note_call(kind == OMPT_NEST ? CONSTRUCT_NEST_LOCK_INIT : CONSTRUCT_LOCK_INIT, address);
}

static void on_lock_destroy(int kind, uint64_t lock, const void *address)
{
    (void)lock;
    note_call(kind == OMPT_NEST ? CONSTRUCT_NEST_LOCK_DESTROY : CONSTRUCT_LOCK_DESTROY, address);
}

void ompt_locks_subscribe(ompt_set_callback *set, uint64_t runtime)
{
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        trials[i] = (uintptr_t)runtimes_function_beside(runtime, trial_names[i]);
    set(OMPT_MUTEX_ACQUIRE, on_acquire);
    set(OMPT_MUTEX_ACQUIRED, on_acquired);
    set(OMPT_MUTEX_RELEASED, on_released);
    set(OMPT_NEST_LOCK, on_nest_lock);
    set(OMPT_LOCK_INIT, on_lock_init);
    set(OMPT_LOCK_DESTROY, on_lock_destroy);
}
