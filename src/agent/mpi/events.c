#include "agent/mpi/events.h"

#include <sys/param.h>

#include "agent/recording.h"

enum {
    MAX_ITEM = 5 * VARINT_MAX,
    MAX_REST = 4 * VARINT_MAX, // of an entry, or of the controls before it
};

static inline uint8_t *put(uint8_t *out, uint64_t number)
{
    if (__builtin_expect(number < 1 << 14, true)) { // a time's length could not be predicted
        uint16_t is_long = number >= 0x80;
        uint16_t bytes = (uint16_t)((number & 0x7f) | is_long << 7 | number >> 7 << 8);
        __builtin_memcpy(out, &bytes, sizeof bytes);
        return out + 1 + is_long;
    }
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out = (uint8_t)number;
    return out + 1;
}

static uint8_t *put_control(uint8_t *out, enum entry_control control)
{
    return put(out, (uint64_t)control << ENTRY_FORM_BITS | ENTRY_CONTROL);
}

static void start_chunk(void *own)
{
    struct lane *lane = own;
    if (recording_is_mine() &&
        stream_start_chunk(&lane->events, LANE_ITEMS * MAX_ITEM + 2 * MAX_REST, recording_now()))
        lane->lacks_origin = true;
}

static bool has_room(const struct stream *stream, uint32_t items)
{
    return stream->chunk && stream->chunk->capacity - stream->used >= items * MAX_ITEM + MAX_REST;
}

__attribute__((cold, noinline)) static uint8_t *start_afresh(struct lane *lane, uint32_t items)
{
    struct stream *stream = &lane->events;
    while (!has_room(stream, items) || lane->lacks_origin || lane->has_gap) {
        if (!has_room(stream, items) && !stream->file->error)
            thread_work_apart(start_chunk, lane);
        if (!has_room(stream, items))
            return NULL;
        uint8_t *out = put_control(stream_space(stream), CONTROL_ORIGIN);
        out = put(put(out, lane->thread->number), lane->last_tick);
        stream_commit(stream, lane->has_gap ? put_control(out, CONTROL_GAP) : out);
        lane->lacks_origin = lane->has_gap = false;
        lane->epoch++;
    }
    return stream_space(stream);
}

// Makes room for an entry, which is NULL if there is none. What the sites remember holds from here
// until that is written.
static uint8_t *begin_entry(struct lane *lane, uint32_t items)
{
    return has_room(&lane->events, items) && !lane->lacks_origin && !lane->has_gap
               ? stream_space(&lane->events)
               : start_afresh(lane, items);
}

__attribute__((noinline)) static uint8_t *put_items(uint8_t *out, const struct lane *lane)
{
    out = put(out, lane->item_count);
    for (const struct item *item = lane->items; item < lane->items + lane->item_count; item++) {
        out = put(out, item->request << ITEM_TYPE_BITS | item->type);
        if (item->type != ITEM_DONE)
            out = put(put(put(put(out, item->communicator), item->peer), item->tag), item->bytes);
    }
    return out;
}

void events_write_items_ahead(struct lane *lane)
{
    uint8_t *out = begin_entry(lane, lane->item_count);
    if (out)
        stream_commit(&lane->events, put_items(put_control(out, CONTROL_ITEMS_AHEAD), lane));
    lane->items_hash = lane->item_count = 0;
}

static struct lane_site *remembered(struct lane *lane, uint32_t site)
{
    struct lane_site *memory = &lane->sites[site];
    if (memory->epoch != lane->epoch) {
        memory->epoch = lane->epoch;
        memory->sequence = memory->items_hash = 0;
    }
    return memory;
}

// The step from the site's last one is mostly the same, and so costs nothing.
void events_add_collective(struct lane *lane, uint32_t site, struct item item)
{
    begin_entry(lane, 1);
    struct lane_site *memory = remembered(lane, site);
    int64_t step = (int64_t)(item.tag - memory->sequence);
    memory->sequence = item.tag;
    item.tag = (uint64_t)step << 1 ^ (uint64_t)(step >> 63);
    events_add_item(lane, item);
}

// Items with the same hash of 63 bits are taken to be the same.
static enum entry_form choose_form(struct lane *lane, uint32_t site)
{
    if (!lane->item_count)
        return ENTRY_BARE;
    struct lane_site *memory = remembered(lane, site);
    uint64_t before = memory->items_hash;
    memory->items_hash = lane->items_hash | 1;
    return before == memory->items_hash ? ENTRY_AS_BEFORE : ENTRY_WITH_ITEMS;
}

void events_write(struct lane *lane, uint32_t site, uint64_t entered, uint64_t left)
{
    uint8_t *out = begin_entry(lane, lane->item_count);
    if (out) {
        enum entry_form form = choose_form(lane, site);
        entered = MAX(entered, lane->last_tick); // the counters of two processors may differ
        left = MAX(left, entered);
        out = put(out, (uint64_t)site << ENTRY_FORM_BITS | form);
        out = put(put(out, entered - lane->last_tick), left - entered);
        stream_commit(&lane->events, form == ENTRY_WITH_ITEMS ? put_items(out, lane) : out);
        lane->last_tick = left;
    }
    lane->has_gap = !out;
    lane->items_hash = lane->item_count = 0;
}
