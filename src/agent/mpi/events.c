#include "agent/mpi/events.h"

#include <sys/param.h>

#include "agent/recording.h"

enum {
    MAX_ITEM = 5 * VARINT_MAX,
    MAX_ENTRY = LANE_ITEMS_SIZE + 10 * VARINT_MAX, // with the controls before it
};

static inline uint8_t *put(uint8_t *out, uint64_t number)
{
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
    if (recording_is_mine() && stream_start_chunk(&lane->events, 2 * MAX_ENTRY, recording_now()))
        lane->lacks_origin = true;
}

static bool has_room(const struct stream *stream)
{
    return stream->chunk && stream->chunk->capacity - stream->used >= MAX_ENTRY;
}

// Makes room for an entry, which is NULL if there is none. What the sites remember holds from here
// until that is written.
static uint8_t *begin_entry(struct lane *lane)
{
    struct stream *stream = &lane->events;
    if (__builtin_expect(!has_room(stream), false) && !stream->file->error)
        thread_work_apart(start_chunk, lane);
    uint8_t *out = has_room(stream) ? stream_space(stream) : NULL;
    if (!out || __builtin_expect(!lane->lacks_origin && !lane->has_gap, true))
        return out;
    out = put(put(put_control(out, CONTROL_ORIGIN), lane->thread->number), lane->last_tick);
    out = lane->has_gap ? put_control(out, CONTROL_GAP) : out;
    lane->lacks_origin = lane->has_gap = false;
    lane->epoch++;
    stream_commit(stream, out);
    return begin_entry(lane);
}

static uint8_t *put_items(uint8_t *out, const struct lane *lane)
{
    out = put(out, lane->items_size);
    memcpy(out, lane->items, lane->items_size);
    return out + lane->items_size;
}

void events_add_item(struct lane *lane, const struct item *item)
{
    if (lane->items_size + MAX_ITEM > LANE_ITEMS_SIZE) {
        uint8_t *out = begin_entry(lane);
        if (out)
            stream_commit(&lane->events, put_items(put_control(out, CONTROL_ITEMS_AHEAD), lane));
        lane->items_size = 0;
    }
    uint8_t *out =
        put(lane->items + lane->items_size, item->request << ITEM_TYPE_BITS | item->type);
    if (item->type != ITEM_DONE)
        out = put(put(put(put(out, item->communicator), item->peer), item->tag), item->bytes);
    lane->items_size = (uint32_t)(out - lane->items);
}

static struct lane_site *remembered(struct lane *lane, uint32_t site)
{
    struct lane_site *memory = &lane->sites[site];
    if (memory->epoch != lane->epoch) {
        memory->epoch = lane->epoch;
        memory->sequence = memory->size = 0;
    }
    return memory;
}

// The step from the site's last one is mostly the same, and so costs nothing.
void events_add_collective(struct lane *lane, uint32_t site, struct item item)
{
    begin_entry(lane);
    struct lane_site *memory = remembered(lane, site);
    int64_t step = (int64_t)(item.tag - memory->sequence);
    memory->sequence = item.tag;
    item.tag = (uint64_t)step << 1 ^ (uint64_t)(step >> 63);
    events_add_item(lane, &item);
}

static enum entry_form choose_form(struct lane *lane, uint32_t site)
{
    uint32_t size = lane->items_size;
    if (!size)
        return ENTRY_BARE;
    struct lane_site *memory = remembered(lane, site);
    bool is_same = memory->size == size;
    for (uint32_t i = 0; is_same && i < size; i++)
        is_same = memory->items[i] == lane->items[i];
    if (is_same)
        return ENTRY_AS_BEFORE;
    memory->size = size <= LANE_REMEMBERED_SIZE ? size : 0;
    memcpy(memory->items, lane->items, memory->size);
    return ENTRY_WITH_ITEMS;
}

void events_write(struct lane *lane, uint32_t site, uint64_t entered, uint64_t left)
{
    uint8_t *out = begin_entry(lane);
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
    lane->items_size = 0;
}
