#include "agent/sync/sync.h"

#include "agent/mpi/interception.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/blame.h"
#include "agent/sync/holds.h"
#include "agent/sync/regions.h"
#include "agent/sync/splice.h"
#include "agent/sync/tallies.h"

unsigned sync_interception;

void sync_configure(const struct settings *settings)
{
    sync_interception = (unsigned)settings->interception;
    members_trace = sync_interception & INTERCEPT_TRACE;
    tallies_skip_to(recording_now());
}

void sync_forget_other_threads(void)
{
    sync_lock = (struct lock){0};
    for (struct member *member = members; member; member = member->next) {
        regions_unpin_all(member);
        member->is_active &= member == member_current;
    }
}

void sync_after_fork(void)
{
    if (member_current)
        tallies_forget(member_current);
    tallies_skip_to(recording_now());
    if (recording_is_mine())
        sites_write_all();
}

struct member *sync_pool_of_new_thread(void)
{
    const struct member *self = member_current;
    return self && member_top(self)->activity == ACTIVITY_OPEN ? self->pool : NULL;
}

void sync_begin_thread(struct member *pool)
{
    struct member *member = pool ? member_join() : NULL;
    if (!member)
        return;
    member->pool = pool;
    member->pool_life = pool->life;
    member->activations[0].activity = ACTIVITY_RESTING;
}

void sync_end_thread(void)
{
    interception_end_thread();
    if (member_current)
        member_retire(member_current);
}

uint64_t sync_flush(void)
{
    uint64_t time = members && recording_is_mine() ? tallies_flush() : recording_now();
    interception_flush(time);
    return time;
}

void sync_keep_up(uint64_t time, bool is_paused)
{
    interception_keep_up(time, is_paused);
    if (members)
        tallies_keep_up(time, is_paused);
    else if (is_paused)
        tallies_skip_to(time);
}

void sync_note_pause(void)
{
    if (!members)
        tallies_skip_to(recording_now());
    if (!members && !interception_has_calls())
        return;
    uint64_t mask = signals_block_all();
    sync_flush();
    signals_set_mask(mask);
}

uint64_t sync_blame(uint64_t weight)
{
    if (!member_current || !sites_has_runtime())
        return 0;
    holds_sample(member_current);
    return blame_sample(member_current, weight);
}

bool sync_splice(struct stack *stack)
{
    return interception_fold(stack) &&
           (!member_current || !sites_has_runtime() || splice_stack(member_current, stack));
}

void sync_note_unload(void)
{
    sites_forget_unloadable();
    for (struct member *member = members; member; member = member->next)
        member->quick.word_return = 0;
}

void sync_avoid_cycle_counter(void)
{
    ticks_avoid_cycle_counter();
}
