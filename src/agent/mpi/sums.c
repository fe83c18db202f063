#include "agent/mpi/sums.h"

#include <sys/param.h>

#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/sync/intervals.h"
#include "agent/sync/ticks.h"
#include "format/sum_entry.h"

enum {
    FIRST_BLOCK = 16,
    BATCH_SIZE = 1024,
};

_Atomic bool sums_are_paused;

static struct lock lock; // for the rest, and for `written`
static uint64_t started_at, flushed_at;
static _Atomic uint64_t next_flush;
static bool is_in_span;
static uint64_t span_thread;
static uint8_t batch_bytes[BATCH_SIZE];

static unsigned block_of(uint32_t index)
{
    return 31 - (unsigned)__builtin_clz(index / FIRST_BLOCK + 1);
}

static uint32_t place_in_block(uint32_t index)
{
    return index - FIRST_BLOCK * ((1U << block_of(index)) - 1);
}

static struct live_sum *sum_at(const struct lane *lane, uint32_t index)
{
    return &lane->blocks[block_of(index)][place_in_block(index)];
}

static void add_block(void *own)
{
    struct lane *lane = own;
    unsigned number = block_of(lane->sum_count);
    size_t size = sizeof(struct live_sum) * FIRST_BLOCK << number;
    void *block = recording_is_mine() ? stream_lend(&lane->sums, size, recording_now()) : NULL;
    lane->blocks[number] = block ? block : sys_map_zeroed(size);
}

struct live_sum *sums_add(struct lane *lane, enum sum_type type, uint64_t number)
{
    uint32_t index = lane->sum_count;
    if (block_of(index) < LANE_MAX_BLOCKS && !place_in_block(index))
        thread_work_apart(add_block, lane);
    if (block_of(index) >= LANE_MAX_BLOCKS || !lane->blocks[block_of(index)])
        return &lane->spare;
    struct live_sum *sum = sum_at(lane, index);
    sum->key = number << SUM_TYPE_BITS | type;
    sum->thread = lane->thread->number;
    lane->sum_count = index + 1;
    return sum;
}

void sums_adopt(struct lane *lane)
{
    lock_acquire(&lock);
    for (uint32_t i = 0; i < lane->sum_count; i++)
        sum_at(lane, i)->thread = lane->thread->number;
    lock_release(&lock);
}

static struct ticks_scale write_ticks(void)
{
    struct ticks_scale scale = ticks_scale();
    recording_write(RECORD_TICKS, &(struct record_ticks){scale.time, scale.ticks});
    return scale;
}

void sums_start(void)
{
    lock_acquire(&lock);
    if (!started_at) {
        ticks_configure();
        started_at = flushed_at = write_ticks().time;
        next_flush = started_at + INTERVAL_LEAST;
        sums_are_paused = pauses_apply(started_at);
    }
    lock_release(&lock);
}

static void send(struct record_mpi_sums *batch)
{
    if (batch->entries.size)
        recording_write(RECORD_MPI_SUMS, batch);
    batch->entries.size = 0;
}

static void add_entry(struct record_mpi_sums *batch, uint64_t thread, uint64_t key,
                      const uint64_t *growth)
{
    if (batch->entries.size + SUM_ENTRY_MAX > BATCH_SIZE || batch->thread != thread)
        send(batch);
    batch->thread = thread;
    uint8_t *end = sum_entry_encode(batch_bytes + batch->entries.size, key, growth);
    batch->entries.size = (size_t)(end - batch_bytes);
}

// A call that is under way counts too, or a rank that hangs would show no time in it. The order of
// the readings lets a call that ends meanwhile be missed for now, but never be counted twice.
static void add_growth(struct record_mpi_sums *batch, const struct lane *lane, struct live_sum *sum,
                       const struct ticks_scale *scale)
{
    uint64_t growth[SUM_FIELDS], any = 0;
    for (int field = 0; field < SUM_FIELDS; field++) {
        uint64_t value = sum->values[field];
        if (field == SUM_TIME && lane->running == sum)
            value += ticks_between(lane->entered, scale->ticks);
        any |= growth[field] = value - MIN(sum->written[field], value);
    }
    if (!any)
        return;
    for (int field = 0; field < SUM_FIELDS; field++)
        sum->written[field] += growth[field];
    growth[SUM_TIME] = ticks_to_time(scale, growth[SUM_TIME]);
    add_entry(batch, sum->thread, sum->key, growth);
}

static void flush(uint64_t time)
{
    struct ticks_scale scale = write_ticks();
    time = MAX(time, flushed_at);
    struct record_mpi_sums batch = {
        .time = time, .duration = time - flushed_at, .entries = {(const char *)batch_bytes}};
    if (is_in_span && !sums_are_paused)
        add_entry(&batch, span_thread, SUM_OF_SPAN,
                  (uint64_t[SUM_FIELDS]){[SUM_TIME] = batch.duration});
    for (struct lane *lane = lanes; lane; lane = lane->next)
        for (uint32_t i = 0, count = lane->sum_count; i < count; i++)
            add_growth(&batch, lane, sum_at(lane, i), &scale);
    send(&batch);
    recording_flush();
    for (struct lane *lane = lanes; lane; lane = lane->next)
        stream_flush(&lane->events);
    flushed_at = time;
    next_flush = time + interval_at(time - started_at);
    sums_are_paused = pauses_apply(time);
}

void sums_flush(uint64_t time)
{
    lock_acquire(&lock);
    flush(time);
    lock_release(&lock);
}

void sums_keep_up(uint64_t time, bool is_paused)
{
    uint64_t due = next_flush;
    if (is_paused != sums_are_paused ||
        (!is_paused && time >= due &&
         atomic_compare_exchange_strong(&next_flush, &due, time + INTERVAL_LEAST)))
        sums_flush(time);
}

void sums_set_running(bool is_running)
{
    lock_acquire(&lock);
    flush(recording_now());
    is_in_span = is_running;
    span_thread = thread_current->number;
    lock_release(&lock);
}
