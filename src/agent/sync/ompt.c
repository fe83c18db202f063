// The tool through which LLVM's and Intel's runtimes report their constructs.
#include "agent/sync/ompt.h"

#include <errno.h>

#include "agent/agent.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/entries.h"
#include "agent/sync/holds.h"
#include "agent/sync/jumps.h"
#include "agent/sync/origins.h"
#include "agent/sync/regions.h"
#include "agent/sync/splice.h"
#include "agent/sync/sync.h"

#define X(NAME, text) {"", NULL, SHAPE_COUNT, CONSTRUCT_##NAME},
static const struct entry openers[] = {CONSTRUCTS(X)};
#undef X
#define X(NAME, text) {"", NULL, SHAPE_END, CONSTRUCT_##NAME},
static const struct entry closers[] = {CONSTRUCTS(X)};
#undef X

static const char *const trial_names[] = {"omp_test_lock", "omp_test_lock_", "omp_test_nest_lock",
                                          "omp_test_nest_lock_"};
static uint64_t trials[sizeof trial_names / sizeof *trial_names];

__attribute__((noinline)) static struct site *
find_site(struct member *member, const struct entry *entry, uint64_t address, uint64_t body)
{
    const struct activation *top = member_top(member);
    // LLVM 14 sometimes loses the address, and then gives none, or that of a call of its own.
    if (!address || (sites_in_runtime(address) && jumps_call_is_direct(address)))
        address = splice_find_return(caller_of_frame(__builtin_frame_address(0)));
    bool is_from_body = !address || sites_in_runtime(address);
    // The runtime's own address is the same for all bodies.
    uint64_t detail = body ? body : is_from_body ? top->site + 1 : 0;
    address = address ? address : 1;
    struct site *site = sites_find(entry, address, detail);
    if (site)
        return site;
    int saved_errno = errno;
    struct site model = {
        address, entry, detail, .is_measured = true, .is_from_body = is_from_body, .body = body};
    site = sites_add(&model, is_from_body ? top->body : 0);
    errno = saved_errno;
    return site;
}

// NULL if the event is not measured.
static inline struct site *site_of(const struct entry *entry, const void *address)
{
    struct member *member = member_self();
    struct site *site = member && address ? sites_find(entry, (uintptr_t)address, 0) : NULL;
    site = site || !member ? site : find_site(member, entry, (uintptr_t)address, 0);
    return site && site->is_measured ? site : NULL;
}

static struct site *count_at(enum construct construct, const void *address)
{
    struct site *site = site_of(&openers[construct], address);
    if (site)
        member_sums(member_current, site)[TALLY_COUNT]++;
    return site;
}

// The frame that the runtime names is that of its entry, which returns to `address`. Without that,
// the workers' stacks end at the site.
static struct caller find_opener(const struct ompt_frame *frame, uint64_t address)
{
    const uint64_t *entry = frame ? frame->enter_frame.pointer : NULL;
    bool is_on_stack = entry > (const uint64_t *)__builtin_frame_address(0);
    return is_on_stack && entry[1] == address ? caller_of_frame(entry) : (struct caller){address};
}

static void on_parallel_begin(union ompt_data *task, const struct ompt_frame *frame,
                              union ompt_data *parallel, unsigned size, int flags,
                              const void *address)
{
    (void)task, (void)size;
    uint64_t body = regions_announced_body;
    regions_announced_body = 0;
    // The runtime opens one of its own in each team of a league.
    bool is_programs = !(flags & OMPT_PARALLEL_LEAGUE) &&
                       (body || (address && !sites_in_runtime((uintptr_t)address)));
    struct member *member = is_programs ? member_self() : NULL;
    struct site *site =
        member ? find_site(member, &openers[CONSTRUCT_PARALLEL], (uintptr_t)address, body) : NULL;
    struct region *region =
        site && site->is_measured
            ? regions_open(member, site, find_opener(frame, site->return_address))
            : NULL;
    if (region)
        region->data = (void *)address;
    parallel->pointer = region;
}

static void end_own_body(struct member *member)
{
    if (member && member_top(member)->activity == ACTIVITY_BODY && !member->excess)
        regions_end_body(member);
}

static void on_parallel_end(union ompt_data *parallel, union ompt_data *task, int flags,
                            const void *address)
{
    (void)task, (void)flags, (void)address;
    struct member *member = member_current;
    if (!member || !parallel->pointer || member_top(member)->region != parallel->pointer)
        return;
    end_own_body(member);
    regions_close(member, parallel->pointer);
}

// A worker hears of its end only when the next region begins, so its barrier stands for that.
static void on_implicit_task(int endpoint, union ompt_data *parallel, union ompt_data *task,
                             unsigned size, unsigned index, int flags)
{
    (void)index;
    struct member *member = flags & OMPT_TASK_INITIAL ? NULL : member_self();
    if (member && endpoint == OMPT_BEGIN && parallel && parallel->pointer) {
        regions_begin_body(member, parallel->pointer, size);
        task->pointer = NULL;
    }
}

// Older runtimes tell that only by the address: the region's for its opener, and none for a worker.
static bool ends_region(const struct member *member, int kind, const void *address)
{
    const struct activation *top = member_top(member);
    if (kind != OMPT_BARRIER_IMPLICIT)
        return kind == OMPT_BARRIER_IMPLICIT_PARALLEL || kind == OMPT_BARRIER_TEAMS;
    return top->activity == ACTIVITY_BODY && top->region->opener == member
               ? address == top->region->data
               : !address;
}

static void begin_wait(struct member *member, int kind, const void *address)
{
    const struct activation *top = member_top(member);
    if (ends_region(member, kind, address)) {
        end_own_body(member);
        return;
    }
    const struct hold *group = kind == OMPT_TASKGROUP ? holds_find(member, HOLD_TASKGROUP) : NULL;
    if (kind != OMPT_TASKGROUP && kind != OMPT_TASKWAIT) // a single of GCC's has no end of its own
        holds_end(member, HOLD_WORKSHARE + (uintptr_t)top, NULL);
    const struct site *site = group ? group->site
                                    : count_at(kind == OMPT_TASKWAIT    ? CONSTRUCT_TASKWAIT
                                               : kind == OMPT_TASKGROUP ? CONSTRUCT_TASKGROUP
                                                                        : CONSTRUCT_BARRIER,
                                               address);
    if (site)
        member_begin_wait(member, site, 0);
}

static void end_wait(struct member *member)
{
    const struct activation *top = member_top(member);
    if (top->activity != ACTIVITY_WAIT && !member->excess)
        return;
    member_trace(member, sites_numbered(top->site), top->began);
    member_end_wait(member);
}

static void on_wait(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                    const void *address)
{
    (void)parallel, (void)task;
    struct member *member = kind == OMPT_REDUCTION ? NULL : member_self();
    if (member && endpoint == OMPT_BEGIN)
        begin_wait(member, kind, address);
    else if (member)
        end_wait(member);
}

static void begin_span(enum construct construct, uint64_t subject, const void *address)
{
    struct site *site = count_at(construct, address);
    if (!site)
        return;
    member_trace(member_current, site, 0);
    holds_begin(member_current, site, subject);
}

static void on_sync_region(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                           const void *address)
{
    (void)parallel, (void)task;
    if (kind == OMPT_TASKGROUP && endpoint == OMPT_BEGIN)
        begin_span(CONSTRUCT_TASKGROUP, HOLD_TASKGROUP, address);
    else if (kind == OMPT_TASKGROUP && member_current)
        holds_end(member_current, HOLD_TASKGROUP, NULL);
}

static void on_taskloop(struct member *member, int endpoint, const void *address)
{
    const struct site *site = endpoint == OMPT_BEGIN ? count_at(CONSTRUCT_TASKLOOP, address) : NULL;
    if (site) {
        member_prepare(member, ACTIVITY_CALL, site);
        member_push(member);
    } else if (endpoint != OMPT_BEGIN && member_top(member)->activity == ACTIVITY_CALL) {
        member_pop(member);
    }
}

static void on_work(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                    uint64_t count, const void *address)
{
    (void)parallel, (void)task, (void)count;
    struct member *member = member_self();
    if (!member || kind == OMPT_WORK_DISTRIBUTE || kind == OMPT_WORK_SCOPE)
        return;
    uint64_t subject = HOLD_WORKSHARE + (uintptr_t)member_top(member);
    if (kind == OMPT_WORK_TASKLOOP) {
        on_taskloop(member, endpoint, address);
        return;
    }
    holds_end(member, subject, NULL);
    if (endpoint == OMPT_BEGIN)
        begin_span(kind == OMPT_WORK_SECTIONS ? CONSTRUCT_SECTIONS
                   : kind == OMPT_WORK_SINGLE_EXECUTOR || kind == OMPT_WORK_SINGLE_OTHER
                       ? CONSTRUCT_SINGLE
                       : CONSTRUCT_LOOP,
                   subject, address);
}

static void on_task_create(union ompt_data *creator, const struct ompt_frame *frame,
                           union ompt_data *task, int flags, int has_dependences,
                           const void *address)
{
    (void)creator, (void)frame, (void)has_dependences;
    struct member *member =
        flags & (OMPT_TASK_EXPLICIT | OMPT_TASK_TASKWAIT) ? member_self() : NULL;
    if (member && flags & OMPT_TASK_TASKWAIT)
        begin_wait(member, OMPT_TASKWAIT, address);
    if (!member || flags & OMPT_TASK_TASKWAIT)
        return;
    const struct activation *top = member_top(member);
    // The runtime splits a taskloop by itself, also in the tasks that it has made of it.
    if (top->activity == ACTIVITY_TASK && sites_in_runtime((uintptr_t)address) &&
        top->origin->site->entry->construct == CONSTRUCT_TASKLOOP) {
        task->pointer = (void *)top->origin;
        return;
    }
    const struct site *site = top->activity == ACTIVITY_CALL ? sites_numbered(top->site)
                                                             : count_at(CONSTRUCT_TASK, address);
    if (!site)
        return;
    struct caller caller = caller_of_frame(__builtin_frame_address(0));
    task->pointer = (void *)origins_find(member, site, &caller);
    member_trace(member, site, 0);
}

static void on_task_schedule(union ompt_data *prior, int status, union ompt_data *next)
{
    struct member *member = member_self();
    if (member && status == OMPT_TASKWAIT_COMPLETE)
        end_wait(member);
    if (!member || !next)
        return;
    const struct activation *top = member_top(member);
    bool starts = status == OMPT_TASK_SWITCH || status == OMPT_TASK_YIELD;
    if (member->excess ? !starts && prior->pointer
                       : top->activity == ACTIVITY_TASK && top->subject == (uintptr_t)next &&
                             prior->pointer == top->origin)
        member_end_task(member);
    else if (starts && next->pointer)
        member_begin_task(member, next->pointer, (uintptr_t)prior);
}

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
    struct site *site = site_of(&openers[construct_of(kind)], address);
    if (site && (kind == OMPT_LOCK || kind == OMPT_NEST) && only_tests(site))
        site = site_of(&openers[construct_of(++kind)], address);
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
        last->entry == &openers[CONSTRUCT_LOCK] && !last->detail)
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
        end_wait(member);
    }
    struct tally *tally = &member->tallies[attempt->site->number];
    if (tally->countdown && !member->quick.lock) {
        tally->countdown--;
        member->quick.tally = tally;
        member->quick.site = attempt->site;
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
        hold && hold->began ? site_of(&closers[construct_of(kind)], address) : NULL;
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
    const struct site *site = count_at(construct, address);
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

static int initialize(ompt_lookup *lookup, int device, union ompt_data *tool_data)
{
    (void)device, (void)tool_data;
    static const struct {
        enum ompt_event event;
        void *callback;
    } callbacks[] = {
        {OMPT_PARALLEL_BEGIN, on_parallel_begin}, {OMPT_PARALLEL_END, on_parallel_end},
        {OMPT_IMPLICIT_TASK, on_implicit_task},   {OMPT_SYNC_REGION_WAIT, on_wait},
        {OMPT_SYNC_REGION, on_sync_region},       {OMPT_WORK, on_work},
        {OMPT_TASK_CREATE, on_task_create},       {OMPT_TASK_SCHEDULE, on_task_schedule},
        {OMPT_MUTEX_ACQUIRE, on_acquire},         {OMPT_MUTEX_ACQUIRED, on_acquired},
        {OMPT_MUTEX_RELEASED, on_released},       {OMPT_NEST_LOCK, on_nest_lock},
        {OMPT_LOCK_INIT, on_lock_init},           {OMPT_LOCK_DESTROY, on_lock_destroy}};
    ompt_set_callback *set = lookup("ompt_set_callback");
    if (!set)
        return false;
    uint64_t mask = signals_block_all();
    if (recording_is_mine())
        sites_note_runtime((uintptr_t)lookup);
    signals_set_mask(mask);
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        trials[i] = (uintptr_t)runtimes_function_beside((uintptr_t)lookup, trial_names[i]);
    for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++)
        set((int)callbacks[i].event, callbacks[i].callback);
    return true;
}

static void finalize(union ompt_data *tool_data)
{
    (void)tool_data;
}

// A runtime takes one tool. The program's own goes first, and so does the one that keeps
// ThreadSanitizer from false alarms, which the runtime looks for after this.
EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime);
EXPORT struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime)
{
    static struct ompt_tool tool = {initialize, finalize};
    agent_start();
    __typeof__(ompt_start_tool) *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct ompt_tool *other = next ? next(version, runtime) : NULL;
    const char *listed = environment_find(environ, "OMP_TOOL_LIBRARIES");
    bool gives_way = other || (listed && *listed) || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror();
    if (!(sync_interception & INTERCEPT_OMP))
        return other;
    uint64_t mask = signals_block_all();
    if (gives_way && recording_is_mine())
        recording_notice(NOTICE_OTHER_OMP_TOOL, 0);
    signals_set_mask(mask);
    return gives_way ? other : &tool;
}
