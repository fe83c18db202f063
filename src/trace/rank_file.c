#include "trace/rank_file.h"

#include <sys/param.h>

#include "clock/network.h"

struct site_memory {
    uint32_t epoch;
    struct cursor items;
    uint64_t sequence;
};

static bool is_named(struct bytes call, const char *name)
{
    return call.size == strlen(name) && memcmp(call.chars, name, call.size) == 0;
}

static bool is_poll(struct bytes call)
{
    size_t skipped = strlen("MPI_");
    return call.size > skipped && call_is_poll(call.chars + skipped, call.size - skipped);
}

static void add_site(struct rank_file *file, const struct record_site *site)
{
    uint64_t number = site->site - MPI_FIRST_SITE;
    if (site->construct != CONSTRUCT_MPI || number >= MPI_MAX_SITES)
        return;
    while (file->sites.count <= number)
        (void)VECTOR_ADD(&file->sites);
    file->sites.items[number] = (struct trace_site){
        site->kind < CALL_KINDS ? (enum call_kind)site->kind : CALL_OTHER,
        is_named(site->call, "MPI_Barrier") || is_named(site->call, "MPI_Allreduce"),
        is_poll(site->call)};
}

static void add_ticks(struct rank_file *file, const struct record_ticks *ticks)
{
    const struct record_ticks *last =
        file->ticks.count ? &file->ticks.items[file->ticks.count - 1] : NULL;
    if (!last || (ticks->ticks > last->ticks && ticks->time > last->time))
        *VECTOR_ADD(&file->ticks) = *ticks;
}

static void read_definitions(struct rank_file *file, struct cursor records)
{
    union {
        struct record_site site;
        struct record_ticks ticks;
        struct record_communicator communicator;
    } record;
    uint64_t kind;
    for (struct cursor body; record_next(&records, &kind, &body);) {
        if ((kind != RECORD_SITE && kind != RECORD_TICKS && kind != RECORD_COMMUNICATOR) ||
            !record_decode(body, (enum record_kind)kind, &record))
            continue;
        if (kind == RECORD_SITE)
            add_site(file, &record.site);
        else if (kind == RECORD_TICKS)
            add_ticks(file, &record.ticks);
        else
            *VECTOR_ADD(&file->communicators) = record.communicator;
    }
}

void rank_file_open(struct rank_file *file, const struct trace_input *input)
{
    *file = (struct rank_file){input};
    mapped_file_open(&file->mapping, input->path);
    struct chunk_scan scan = {.bytes = file->mapping.bytes, .size = file->mapping.size};
    SCOPED(map) writers = {0};
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        if (chunk.stream == STREAM_PROCESS)
            read_definitions(file, chunk.records);
        if (chunk.stream != STREAM_EVENTS)
            continue;
        uint32_t index = map_intern(&writers, 0, chunk.writer, (uint32_t)file->readers.count);
        if (index == file->readers.count)
            (void)VECTOR_ADD(&file->readers);
        *VECTOR_ADD(&file->readers.items[index].chunks) = chunk;
    }
    file->is_torn = scan.damaged != 0;
}

// Between the two readings around it, or at the whole run's pace beyond them.
static int64_t time_of(const struct rank_file *file, struct event_reader *reader, uint64_t tick)
{
    const struct record_ticks *all = file->ticks.items, *last = all + file->ticks.count - 1;
    while (all + reader->ticks_place < last && all[reader->ticks_place + 1].ticks <= tick)
        reader->ticks_place++;
    const struct record_ticks *near = all + reader->ticks_place;
    const struct record_ticks *from = near < last ? near : all, *to = near < last ? near + 1 : last;
    double pace = (double)(to->time - from->time) / (double)(to->ticks - from->ticks);
    double since = (double)(int64_t)(tick - near->ticks) * pace;
    const double limit = 0x1p60; // so that sums of damaged times cannot overflow
    int64_t time =
        clock_line_apply(&file->input->clock,
                         (int64_t)(near->time + (uint64_t)(int64_t)MAX(MIN(since, limit), -limit)));
    return MAX(MIN(time, (int64_t)limit), -(int64_t)limit);
}

static void add_items(struct trace_event *event, struct cursor *items)
{
    for (uint64_t count = cursor_uleb(items); count && !items->failed; count--) {
        uint64_t head = cursor_uleb(items);
        struct item *item = VECTOR_ADD(&event->items);
        item->type = (enum item_type)(head % (1 << ITEM_TYPE_BITS));
        item->request = head >> ITEM_TYPE_BITS;
        if (item->type == ITEM_DONE)
            continue;
        item->communicator = cursor_uleb(items);
        item->peer = cursor_uleb(items);
        item->tag = cursor_uleb(items);
        item->bytes = cursor_uleb(items);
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
        memory->items = reader->entries;
    struct cursor items = memory->items;
    add_items(&reader->event, &items);
    if (form == ENTRY_WITH_ITEMS)
        reader->entries = items;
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
    if (head >> ENTRY_FORM_BITS >= file->sites.count || file->ticks.count < 2)
        return false;
    event->site = (uint32_t)(head >> ENTRY_FORM_BITS);
    if (event->follows_gap)
        event->gap_ended = time_of(file, reader, reader->tick);
    uint64_t entered = reader->tick + cursor_uleb(&reader->entries);
    reader->tick = entered + cursor_uleb(&reader->entries);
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

static bool next_chunk(struct rank_file *file, struct event_reader *reader)
{
    if (reader->next_chunk == reader->chunks.count)
        return false;
    const struct chunk *chunk = &reader->chunks.items[reader->next_chunk];
    if (chunk->sequence != (reader->next_chunk++ ? chunk[-1].sequence + 1 : 0))
        note_loss(file, reader);
    reader->entries = chunk->records;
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
    VECTOR_EACH(memory, &reader->memories)
        *VECTOR_ADD(&fork.memories) = *memory;
    return fork;
}

void event_reader_drop_fork(struct event_reader *fork)
{
    VECTOR_FREE(&fork->event.items);
    VECTOR_FREE(&fork->memories);
}

void rank_file_drop(struct rank_file *file)
{
    VECTOR_EACH(reader, &file->readers) {
        VECTOR_FREE(&reader->event.items);
        VECTOR_FREE(&reader->chunks);
        VECTOR_FREE(&reader->memories);
    }
    VECTOR_FREE(&file->readers);
    VECTOR_FREE(&file->ticks);
    VECTOR_FREE(&file->sites);
    VECTOR_FREE(&file->communicators);
    mapped_file_drop(&file->mapping);
}
