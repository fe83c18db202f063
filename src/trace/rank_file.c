#include "trace/rank_file.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/sys.h"

#define TIME_LIMIT (INT64_C(1) << 59) // so that sums of damaged times cannot overflow

struct site_memory {
    uint32_t epoch;
    const uint8_t *items; // in the buffer
    uint64_t sequence;
};

void rank_file_open(struct rank_file *file, const struct trace_input *input)
{
    *file = (struct rank_file){input};
    if (input->outline)
        file->outline = *input->outline;
    else
        outline_read(&file->outline, input->path);
    file->is_torn = file->outline.is_torn;
}

// Between the two readings around the tick, or at the whole run's pace beyond them.
__attribute__((noinline)) static void find_pace(const struct rank_file *file,
                                                struct event_reader *reader, uint64_t tick)
{
    const struct record_ticks *all = file->outline.ticks.items,
                              *last = all + file->outline.ticks.count - 1;
    struct tick_scale *pace = &reader->pace;
    while (all + pace->place < last && all[pace->place + 1].ticks <= tick)
        pace->place++;
    const struct record_ticks *near = all + pace->place;
    const struct record_ticks *from = near < last ? near : all, *to = near < last ? near + 1 : last;
    double nanoseconds = (double)(to->time - from->time) / (double)(to->ticks - from->ticks);
    const struct clock_line *clock = &file->input->clock;
    int64_t time = clock_line_apply(clock, (int64_t)near->time);
    *pace = (struct tick_scale){pace->place, near->ticks, near < last ? to->ticks : UINT64_MAX,
                                MAX(MIN(time, TIME_LIMIT), -TIME_LIMIT),
                                nanoseconds * (1 - clock->drift)};
}

static inline int64_t time_of(const struct rank_file *file, struct event_reader *reader,
                              uint64_t tick)
{
    const struct tick_scale *pace = &reader->pace;
    if (tick >= pace->until)
        find_pace(file, reader, tick);
    double since = (double)(int64_t)(tick - pace->tick) * pace->nanoseconds;
    return pace->time + (int64_t)MAX(MIN(since, (double)TIME_LIMIT), -(double)TIME_LIMIT);
}

// Inlined, its cursor stays in registers.
__attribute__((always_inline)) static inline void add_items(struct trace_event *event,
                                                            struct cursor *items)
{
    for (uint64_t count = cursor_uleb(items); count && !items->failed; count--) {
        uint64_t head = cursor_uleb(items);
        struct item *item = VECTOR_ADD(&event->items);
        item->type = (enum item_type)(head % (1 << ITEM_TYPE_BITS));
        item->request = head >> ITEM_TYPE_BITS;
        if (item->type == ITEM_DONE)
            continue;
        item->communicator = cursor_uleb(items);
        item->peer = cursor_erratic_uleb(items);
        item->tag = cursor_uleb(items);
        item->bytes = cursor_erratic_uleb(items);
    }
}

static struct site_memory *memory_of(struct event_reader *reader, uint32_t site)
{
    while (reader->memories.count <= site)
        (void)VECTOR_ADD(&reader->memories);
    struct site_memory *memory = &reader->memories.items[site];
    if (memory->epoch != reader->epoch)
        *memory = (struct site_memory){reader->epoch};
    return memory;
}

static bool read_items(struct event_reader *reader, enum entry_form form)
{
    struct site_memory *memory = memory_of(reader, reader->event.site);
    if (form == ENTRY_WITH_ITEMS)
        memory->items = reader->entries.at;
    struct cursor items = {memory->items, memory->items ? reader->entries.end : NULL};
    add_items(&reader->event, &items);
    if (form == ENTRY_WITH_ITEMS)
        reader->entries.at = items.at;
    VECTOR_EACH(item, &reader->event.items)
        if (item->type == ITEM_COLLECTIVE)
            item->tag = memory->sequence += item->tag >> 1 ^ -(item->tag & 1);
    return !items.failed;
}

static bool read_control(struct event_reader *reader, uint64_t control)
{
    struct cursor *entries = &reader->entries;
    if (control == CONTROL_ORIGIN) {
        reader->event.thread = (uint32_t)cursor_uleb(entries);
        reader->tick = cursor_uleb(entries);
        reader->epoch++;
    } else if (control == CONTROL_ITEMS_AHEAD) {
        add_items(&reader->event, entries);
    } else {
        reader->event.follows_gap = true;
    }
    return control <= CONTROL_ITEMS_AHEAD && !entries->failed;
}

static bool read_call(const struct rank_file *file, struct event_reader *reader, uint64_t head)
{
    struct trace_event *event = &reader->event;
    enum entry_form form = (enum entry_form)(head % (1 << ENTRY_FORM_BITS));
    if (head >> ENTRY_FORM_BITS >= file->outline.sites.count || file->outline.ticks.count < 2)
        return false;
    event->site = (uint32_t)(head >> ENTRY_FORM_BITS);
    if (event->follows_gap)
        event->gap_ended = time_of(file, reader, reader->tick);
    uint64_t entered = reader->tick + cursor_erratic_uleb(&reader->entries);
    reader->tick = entered + cursor_erratic_uleb(&reader->entries);
    if ((form != ENTRY_BARE && !read_items(reader, form)) || reader->entries.failed)
        return false;
    event->entered = time_of(file, reader, entered);
    event->left = time_of(file, reader, reader->tick);
    return true;
}

static void note_loss(struct rank_file *file, struct event_reader *reader)
{
    file->is_torn = reader->event.follows_gap = true;
    reader->event.items.count = 0;
}

// The file is opened each time, since there may be more ranks than descriptors.
static bool load_chunk(const struct rank_file *file, struct event_reader *reader,
                       const struct event_chunk *chunk)
{
    if (reader->buffer.capacity < chunk->size)
        VECTOR_RESERVE(&reader->buffer, chunk->size);
    reader->epoch++; // what the sites remember was in the buffer
    reader->calls_in_chunk = 0;
    int fd = sys_open(file->input->path, O_RDONLY | O_NONBLOCK);
    bool is_sound =
        pread(fd, reader->buffer.items, chunk->size,
              (off_t)(chunk->offset + sizeof(struct chunk_header))) == (ssize_t)chunk->size &&
        (!chunk->seal || chunk->seal == chunk_seal(reader->buffer.items, chunk->size));
    sys_close(fd);
    reader->entries = cursor_over(reader->buffer.items, is_sound ? chunk->size : 0);
    return is_sound;
}

static bool next_chunk(struct rank_file *file, struct event_reader *reader)
{
    if (reader->next_chunk == reader->stream->chunks.count)
        return false;
    const struct event_chunk *chunk = &reader->stream->chunks.items[reader->next_chunk];
    bool follows = chunk->sequence == (reader->next_chunk++ ? chunk[-1].sequence + 1 : 0);
    if (!load_chunk(file, reader, chunk) || !follows)
        note_loss(file, reader);
    return true;
}

bool rank_file_next(struct rank_file *file, struct event_reader *reader)
{
    reader->event.items.count = 0;
    reader->event.follows_gap = false;
    while (cursor_left(&reader->entries) || next_chunk(file, reader)) {
        if (!cursor_left(&reader->entries))
            continue;
        uint64_t head = cursor_uleb(&reader->entries);
        bool is_control = head % (1 << ENTRY_FORM_BITS) == ENTRY_CONTROL;
        if (is_control ? read_control(reader, head >> ENTRY_FORM_BITS)
                       : read_call(file, reader, head)) {
            reader->calls_in_chunk += !is_control;
            if (!is_control)
                return true;
        } else {
            cursor_fail(&reader->entries);
            note_loss(file, reader);
        }
    }
    return false;
}

struct event_reader event_reader_fork(const struct event_reader *reader)
{
    struct event_reader fork = *reader;
    memset(&fork.event.items, 0, sizeof fork.event.items);
    memset(&fork.memories, 0, sizeof fork.memories);
    memset(&fork.buffer, 0, sizeof fork.buffer);
    VECTOR_EACH(memory, &reader->memories)
        *VECTOR_ADD(&fork.memories) = *memory;
    return fork;
}

void event_reader_code(struct codec *codec, struct event_reader *reader)
{
    CODE(codec, reader->next_chunk);
    CODE(codec, reader->calls_in_chunk);
    CODE(codec, reader->event.follows_gap);
    CODE(codec, reader->event.gap_ended);
    CODE_PLAIN(codec, &reader->event.items);
}

// Each chunk can be decoded by itself, but its first call may have begun in the one before.
void event_reader_resume(struct rank_file *file, struct event_reader *reader)
{
    struct trace_event saved = reader->event;
    memset(&reader->event.items, 0, sizeof reader->event.items);
    uint32_t calls = reader->calls_in_chunk;
    reader->next_chunk--;
    while (calls-- && rank_file_next(file, reader))
        ;
    VECTOR_FREE(&reader->event.items);
    reader->event.items = saved.items;
    reader->event.follows_gap = saved.follows_gap;
    reader->event.gap_ended = saved.gap_ended;
}

void event_reader_drop(struct event_reader *reader)
{
    VECTOR_FREE(&reader->event.items);
    VECTOR_FREE(&reader->memories);
    VECTOR_FREE(&reader->buffer);
}

void rank_file_drop(struct rank_file *file)
{
    if (!file->input->outline)
        outline_drop(&file->outline);
}
