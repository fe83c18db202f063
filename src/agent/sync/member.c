#include "agent/sync/member.h"

#include <sys/param.h>

#include "agent/recording.h"
#include "agent/sync/origins.h"
#include "agent/sync/regions.h"
#include "agent/sync/splice.h"
#include "agent/sync/tallies.h"
#include "agent/thread.h"
#include "base/gate.h"

THREAD_LOCAL struct member *member_current;
struct member *_Atomic members;
bool members_trace;

static struct member *create(struct thread *thread)
{
    // Most of it is never touched.
    struct member *member = sys_map_zeroed(sizeof *member);
    if (!member)
        return NULL;
    SYS(SYS_madvise, member, sizeof *member, MADV_NOHUGEPAGE);
    member->thread = thread;
    member->quick.site = sites_numbered(CONSTRUCT_RUNTIME); // which no call matches
    member->top = member->activations;
    member->random = (uintptr_t)member;
    splice_configure();
    lock_acquire(&sync_lock);
    if (!members)
        tallies_start();
    member->next = members;
    members = member;
    lock_release(&sync_lock);
    return member;
}

struct member *member_join(void)
{
    struct thread *thread = thread_current;
    struct member *member = NULL;
    if (thread && recording_is_mine())
        member = thread->member = thread->member ? thread->member : create(thread);
    if (member) {
        member->pool = member;
        member->pool_life = member->life;
        member->sampled_at = member->since = ticks_now();
        member->is_active = true;
    }
    return member_current = member;
}

static void join(void *unused)
{
    (void)unused;
    member_join();
}

struct member *member_enrol(void)
{
    if (thread_current && !gate_is_closed())
        thread_work_apart(join, NULL);
    return member_current;
}

void member_retire(struct member *member)
{
    member->ended_at = ticks_now();
    member_account(member, member->ended_at);
    member->top = member->activations;
    member->activations[0] = (struct activation){ACTIVITY_SERIAL};
    tallies_flush_last(member);
    member->is_active = false;
    member->quick.lock = member->excess = member->hold_count = 0;
    member->teams = member->trunk_count = 0;
    member->life++;
    regions_abandon(member);
    member_current = NULL;
}

// A worker is not told when its region ends, so it looks that up afterwards.
static size_t share_rest(const struct member *member, uint64_t since, uint64_t now,
                         struct share shares[2])
{
    const volatile struct activation *rest = member->activations; // it may just change
    const struct region *region = rest->region;
    uint64_t ended = region ? regions_end(region, member->rest_serial, since, now) : since;
    const struct member *pool = member->pool;
    if (pool->life != member->pool_life) // so nobody is left to wait for
        now = MIN(now, pool->ended_at);
    shares[1] = (struct share){rest->account, ticks_between(since, ended)};
    shares[0] = (struct share){&member->tallies[CONSTRUCT_IDLE].sums[TALLY_WAIT],
                               ticks_between(MAX(since, ended), now)};
    return shares[1].account ? 2 : 1;
}

size_t member_shares(const struct member *member, uint64_t now,
                     struct share shares[MEMBER_MAX_SHARES])
{
    const struct activation *top = member_top(member);
    if (top->activity == ACTIVITY_RESTING)
        return share_rest(member, member->since, now, shares);
    size_t count = 0;
    if (member->attempt.lock) {
        shares[count++] = (struct share){&member->attempt.sums[TALLY_WAIT],
                                         ticks_between(member->attempt.began, now)};
        now = member->attempt.began;
    }
    uint64_t ticks = ticks_between(member->since, now);
    const uint64_t *account = *(uint64_t *const volatile *)&top->account; // it may just change
    if (account)
        shares[count++] = (struct share){account, ticks};
    if (top->is_in_team && !activity_waits(top->activity))
        shares[count++] = (struct share){&member->tallies[CONSTRUCT_WORK].sums[TALLY_EXEC], ticks};
    return count;
}

void member_account_attempt(struct member *member, uint64_t now)
{
    struct share shares[MEMBER_MAX_SHARES];
    size_t count = member_shares(member, now, shares);
    member->waited += member_waiting_for(member, now);
    member->since = now;
    atomic_thread_fence(memory_order_release); // a reader may miss this time, but not have it twice
    for (size_t i = 0; i < count; i++)
        *(uint64_t *)shares[i].account += shares[i].ticks;
}

void member_account(struct member *member, uint64_t now)
{
    member->attempt.lock = 0;
    member_account_attempt(member, now);
}

uint64_t member_begin_wait(struct member *member, const struct site *site, uint64_t subject)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    struct activation *wait = member_prepare(member, ACTIVITY_WAIT, site);
    wait->account = &member_sums(member, site)[TALLY_WAIT];
    wait->subject = subject;
    wait->began = now;
    member_push(member);
    return now;
}

uint64_t member_end_wait(struct member *member)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    member_pop(member);
    return now;
}

void member_begin_task(struct member *member, const struct origin *origin, uint64_t subject)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    struct activation *task = member_prepare(member, ACTIVITY_TASK, origin->site);
    task->began = now;
    task->account = &member_sums(member, origin->site)[TALLY_EXEC];
    task->origin = origin;
    task->body = origin->site->body;
    task->subject = subject;
    member_push(member);
}

void member_end_task(struct member *member)
{
    const struct activation *task = member_top(member);
    if (members_trace && !member->excess)
        member_trace_span(member, site_marker(task->site, CONSTRUCT_BODY), task->began,
                          ticks_now());
    member_end_wait(member);
}

void member_trace_span(struct member *member, uint64_t marker, uint64_t entered, uint64_t left)
{
    if (member->call_count == MEMBER_MAX_CALLS)
        thread_work_apart(tallies_empty_calls, member);
    size_t count = atomic_load_explicit(&member->call_count, memory_order_relaxed);
    member->calls[count] =
        (struct traced_call){frame_address(marker), entered ? entered : left, left};
    atomic_store_explicit(&member->call_count, count + 1, memory_order_release);
}
