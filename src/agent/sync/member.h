// What a thread is doing in OpenMP's terms, and the sums of what it has done. Only the thread
// changes this, and outside of handlers. Others read it at any time, so it is never freed.
#pragma once

#include "agent/stack.h"
#include "agent/sync/sites.h"
#include "agent/sync/ticks.h"

enum {
    MEMBER_MAX_DEPTH = 4096,
    MEMBER_MAX_HOLDS = 64,
    MEMBER_MAX_REGIONS = 512,
    MEMBER_MAX_TRUNK = 8,
    MEMBER_MAX_CALLS = 512,
    MEMBER_MAX_SHARES = 3,
};

// One thread at one site. Times are ticks.
struct tally {
    uint64_t sums[TALLY_FIELDS];
    uint32_t countdown, stride; // to the next hold that is timed, and from the last
    uint64_t usual_hold;
    uint64_t calm_from; // the count from which a wait is no longer expected
    uint64_t written[TALLY_FIELDS];
};

// A parallel region. It stays valid for a while after its end, for the workers to settle.
struct region {
    uint64_t reductions; // where libgomp looks for them, as it would in the body's data
    void *data;          // of its body; under a tool, the address that the runtime gave
    const struct site *site;
    struct member *opener;
    struct caller caller;
    struct region *parent;       // that the opener was in
    const struct origin *origin; // and the task
    struct site *inner;          // the loop or the sections that it is combined with
    struct member *pool;
    uint64_t began, ended;
    uint32_t size;
    bool is_in_team;  // a region around it has several threads
    bool is_own_body; // the opener calls it by itself
    struct region *next_free;
    // Its serial number, which is odd while it runs, and below that the number of its readers.
    _Atomic uint64_t state;
};

enum activity {
    ACTIVITY_SERIAL,  // the bottom one of a thread that is no worker
    ACTIVITY_RESTING, // that of a worker: it waits for `region` to end, and then for the next
    ACTIVITY_BODY,
    ACTIVITY_TASK,
    ACTIVITY_CALL, // this and the rest are inside the runtime
    ACTIVITY_OPEN,
    ACTIVITY_WAIT,
    ACTIVITY_JOIN,
};

struct activation {
    enum activity activity;
    bool is_in_team;
    uint32_t site;
    struct region *region;
    const struct origin *origin; // of the task that it is part of
    uint64_t *account;           // also gets its own time, unless it is NULL
    uint64_t body;               // the function that runs
    uint64_t subject;            // the lock that it waits for, or what identifies a task
    uint64_t began;
};

// Something that has begun and will end: a lock that is held, or a loop.
struct hold {
    uint64_t subject;
    struct site *site;
    uint64_t began; // 0 unless it is timed
};

// The latest site that set a lock without timing it.
struct quick_hold {
    uint64_t lock;        // while it is held; else 0
    uint64_t word_return; // the site's return address if its locks are words; else 0
    const struct site *site;
    struct tally *tally;
    const struct entry *closing_entry;
    void *closer;
};

struct sighted_hold {
    const struct tally *tally;
    uint64_t count, time;
    bool is_again;
};

// A call for a lock that may turn out to be free, and is therefore no activation.
struct attempt {
    uint64_t lock; // 0 outside one
    uint64_t began;
    struct site *site;
    uint64_t *sums;
};

struct traced_call {
    uint64_t marker; // the address of a FRAME_CONSTRUCT
    uint64_t entered, left;
};

struct member {
    struct activation *_Atomic top;
    uint64_t since;  // its time is accounted for up to here
    uint32_t excess; // activations that there was no room for
    uint32_t hold_count;
    struct quick_hold quick;
    struct attempt attempt;
    struct member *pool; // the thread at the root of its teams
    uint64_t pool_life, rest_serial;
    uint64_t waited, random;
    uint64_t sampled_at, waited_at_sample;
    struct sighted_hold sighted;

    struct thread *thread;
    _Atomic bool is_active;
    _Atomic uint64_t life; // grows when its thread ends
    uint64_t ended_at;
    struct member *next;
    struct region *free_regions, *last_free;
    uint32_t region_count, free_count;
    uint32_t unseen_regions; // of the old form, which were nested too deeply
    uint64_t teams;
    uint64_t trunk[MEMBER_MAX_TRUNK]; // the outermost frames of its stack
    size_t trunk_count;

    _Atomic size_t call_count;
    size_t calls_written;
    struct hold holds[MEMBER_MAX_HOLDS];
    struct traced_call calls[MEMBER_MAX_CALLS];
    struct region regions[MEMBER_MAX_REGIONS];
    struct activation activations[MEMBER_MAX_DEPTH];
    struct tally tallies[SITES_MAX];
};

extern THREAD_LOCAL struct member *member_current;
extern struct member *_Atomic members;
extern bool members_trace;

// NULL if the thread is not measured. The first wants all signals blocked.
struct member *member_join(void);
struct member *member_enrol(void);
// With all signals blocked, when its thread ends.
void member_retire(struct member *member);

static inline struct member *member_self(void)
{
    return member_current ? member_current : member_enrol();
}

static inline struct activation *member_top(const struct member *member)
{
    return atomic_load_explicit(&member->top, memory_order_relaxed);
}

static inline uint64_t *member_sums(struct member *member, const struct site *site)
{
    return member->tallies[site->number].sums;
}

static inline bool activity_waits(enum activity activity)
{
    return activity == ACTIVITY_RESTING || activity >= ACTIVITY_WAIT;
}

// For how much of the time that is not yet accounted for it has waited.
static inline uint64_t member_waiting_for(const struct member *member, uint64_t now)
{
    return activity_waits(member_top(member)->activity) ? ticks_between(member->since, now)
           : member->attempt.lock                       ? ticks_between(member->attempt.began, now)
                                                        : 0;
}

// Gives the time since the last call to the top activation.
void member_account(struct member *member, uint64_t now);
// The same at the end of an attempt. One that has no such end was only a test, and no wait.
void member_account_attempt(struct member *member, uint64_t now);
// What that would add, and to which sums.
struct share {
    const uint64_t *account;
    uint64_t ticks;
};
size_t member_shares(const struct member *member, uint64_t now,
                     struct share shares[MEMBER_MAX_SHARES]);

// A copy of the top one, which counts once it is pushed. Past the limit it is a spare.
static inline struct activation *member_prepare(struct member *member, enum activity activity,
                                                const struct site *site)
{
    struct activation *top = member_top(member);
    top[1] = *top;
    top[1].activity = activity;
    top[1].site = site->number;
    return top + 1;
}

static inline void member_push(struct member *member)
{
    struct activation *next = member_top(member) + 1;
    if (next == &member->activations[MEMBER_MAX_DEPTH - 1])
        member->excess++;
    else
        atomic_store_explicit(&member->top, next, memory_order_release);
}

static inline void member_pop(struct member *member)
{
    struct activation *top = member_top(member);
    if (member->excess)
        member->excess--;
    else if (top != member->activations)
        atomic_store_explicit(&member->top, top - 1, memory_order_release);
}

// `subject` is the lock, or 0 if it waits for its team. Both return the time.
uint64_t member_begin_wait(struct member *member, const struct site *site, uint64_t subject);
uint64_t member_end_wait(struct member *member);
// `subject` lets a tool tell the task's end.
void member_begin_task(struct member *member, const struct origin *origin, uint64_t subject);
void member_end_task(struct member *member);

void member_trace_span(struct member *member, uint64_t marker, uint64_t entered, uint64_t left);

// 0 unless calls are traced.
static inline uint64_t member_trace_time(void)
{
    return members_trace ? ticks_now() : 0;
}

// Call it when the runtime has returned.
static inline void member_trace(struct member *member, const struct site *site, uint64_t entered)
{
    if (members_trace)
        member_trace_span(member, site_marker(site->number, CONSTRUCT_INSIDE), entered,
                          ticks_now());
}
