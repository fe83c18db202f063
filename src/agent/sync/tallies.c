#include "agent/sync/tallies.h"

#include <sys/param.h>

#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/sync/intervals.h"
#include "agent/sync/regions.h"
#include "agent/thread.h"

enum {
    BATCH_SIZE = 1024,
    MAX_SHARES = MEMBER_MAX_SHARES + 24,
    MAX_ENTRY = (1 + TALLY_FIELDS) * VARINT_MAX,
};

static uint64_t started_at;
static _Atomic uint64_t flushed_at, next_flush;
static _Atomic bool was_paused;

// The entries of one thread's record. Only the holder of `sync_lock` has one.
struct batch {
    enum record_kind kind;
    uint64_t thread;
    struct ticks_scale scale;
    uint64_t time; // of the sums
    bool is_dropped;
    uint8_t *end;
};

static uint8_t batch_bytes[BATCH_SIZE];

void tallies_skip_to(uint64_t time)
{
    flushed_at = time;
}

void tallies_start(void)
{
    ticks_configure();
    started_at = recording_now();
    next_flush = started_at + INTERVAL_LEAST;
    was_paused = pauses_apply(started_at);
}

static void send(struct batch *batch)
{
    uint64_t thread = batch->thread,
             time = batch->kind == RECORD_CALLS ? batch->scale.time : batch->time;
    struct bytes entries = {(const char *)batch_bytes, (size_t)(batch->end - batch_bytes)};
    struct record_tallies tallies = {thread, time, time - MIN(flushed_at, time), entries};
    struct record_calls calls = {thread, time, entries};
    const void *record = batch->kind == RECORD_CALLS ? (const void *)&calls : &tallies;
    batch->end = batch_bytes;
    if (!entries.size || batch->is_dropped)
        return;
    if (thread_current)
        stream_write(&thread_current->samples, batch->kind, record, time);
    else
        recording_write(batch->kind, record);
}

static void add_entry(struct batch *batch, uint64_t first, const uint64_t *rest, size_t count)
{
    if (batch->end + MAX_ENTRY > batch_bytes + BATCH_SIZE)
        send(batch);
    batch->end = record_encode_number(batch->end, first);
    for (size_t i = 0; i < count; i++)
        batch->end = record_encode_number(batch->end, rest[i]);
}

static void add_tally(struct batch *batch, struct member *member, uint32_t site,
                      const struct share *shares, size_t share_count)
{
    struct tally *tally = &member->tallies[site];
    uint64_t growth[TALLY_FIELDS], any = 0;
    for (int field = 0; field < TALLY_FIELDS; field++) {
        uint64_t sum = tally->sums[field];
        for (size_t i = share_count; i--;)
            sum = shares[i].account == &tally->sums[field] ? shares[i].ticks : sum;
        growth[field] = sum - MIN(tally->written[field], sum);
        any |= growth[field];
    }
    if (!any)
        return;
    for (int field = 0; field < TALLY_FIELDS; field++)
        tally->written[field] += growth[field];
    growth[TALLY_WAIT] = ticks_to_time(&batch->scale, growth[TALLY_WAIT]);
    growth[TALLY_EXEC] = ticks_to_time(&batch->scale, growth[TALLY_EXEC]);
    add_entry(batch, site, growth, TALLY_FIELDS);
}

// What is under way counts too, or a thread that hangs would show no waiting. The first share of
// each sum becomes all of it.
static size_t read_shares(const struct member *member, uint64_t now, struct share *shares)
{
    uint64_t since = member->since;
    const struct activation *top = member_top(member);
    atomic_thread_fence(memory_order_acquire);
    size_t count = member->is_active ? member_shares(member, now, shares) : 0;
    count += regions_shares(member, now, shares + count, MAX_SHARES - count);
    for (size_t i = count; i--;) {
        size_t first = 0;
        while (shares[first].account != shares[i].account)
            first++;
        shares[first].ticks += first == i ? *shares[i].account : shares[i].ticks;
    }
    atomic_thread_fence(memory_order_acquire);
    return since == member->since && top == member_top(member) ? count : 0;
}

static void write_tallies(struct batch batch, struct member *member)
{
    struct share shares[MAX_SHARES];
    size_t share_count = read_shares(member, batch.scale.ticks, shares);
    batch.kind = RECORD_TALLIES;
    for (uint32_t site = 0, count = sites_count(); site < count; site++)
        add_tally(&batch, member, site, shares, share_count);
    send(&batch);
}

static void write_calls(struct batch batch, struct member *member, size_t count)
{
    batch.kind = RECORD_CALLS;
    for (; member->calls_written < count; member->calls_written++) {
        const struct traced_call *call = &member->calls[member->calls_written];
        uint64_t ago = ticks_to_time(&batch.scale, ticks_between(call->entered, batch.scale.ticks)),
                 left = ticks_to_time(&batch.scale, ticks_between(call->left, batch.scale.ticks));
        add_entry(&batch, call->marker, (uint64_t[]){ago, ago - MIN(left, ago)}, 2);
    }
    send(&batch);
}

// Only its calls if `time` is 0.
static void write_member(struct member *member, uint64_t time, bool is_dropped)
{
    size_t call_count = member->call_count; // first, so that all of them are past
    struct batch batch = {.thread = member->thread->number,
                          .scale = ticks_scale(),
                          .time = time,
                          .is_dropped = is_dropped,
                          .end = batch_bytes};
    if (time)
        write_tallies(batch, member);
    write_calls(batch, member, call_count);
}

static void write_wall_time(uint64_t time)
{
    struct batch batch = {RECORD_TALLIES, .time = time, was_paused, batch_bytes};
    add_entry(&batch, CONSTRUCT_RUNTIME,
              (uint64_t[TALLY_FIELDS]){[TALLY_EXEC] = time - MIN(flushed_at, time)}, TALLY_FIELDS);
    send(&batch);
}

uint64_t tallies_flush(void)
{
    lock_acquire(&sync_lock);
    uint64_t time = recording_now();
    for (struct member *member = members; member; member = member->next) {
        if (member->is_active)
            write_member(member, time, was_paused);
    }
    write_wall_time(time);
    flushed_at = time;
    next_flush = time + interval_at(time - started_at);
    was_paused = pauses_apply(time);
    lock_release(&sync_lock);
    return time;
}

void tallies_keep_up(uint64_t time, bool is_paused)
{
    uint64_t due = next_flush;
    if (is_paused != was_paused ||
        (time >= due && atomic_compare_exchange_strong(&next_flush, &due, time + INTERVAL_LEAST)))
        tallies_flush();
}

void tallies_flush_last(struct member *member)
{
    lock_acquire(&sync_lock);
    write_member(member, recording_now(), was_paused);
    lock_release(&sync_lock);
}

void tallies_empty_calls(void *own)
{
    struct member *member = own;
    lock_acquire(&sync_lock);
    write_member(member, 0, was_paused || !recording_is_mine());
    member->call_count = member->calls_written = 0;
    lock_release(&sync_lock);
}

void tallies_forget(struct member *member)
{
    write_member(member, recording_now(), true);
}
