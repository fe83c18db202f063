#include "trace/outline.h"

#include "base/map.h"
#include "base/mapped_file.h"
#include "format/constructs.h"

static bool is_named(struct bytes call, const char *name)
{
    return call.size == strlen(name) && memcmp(call.chars, name, call.size) == 0;
}

static bool is_poll(struct bytes call)
{
    size_t skipped = strlen("MPI_");
    return call.size > skipped && call_is_poll(call.chars + skipped, call.size - skipped);
}

static void add_site(struct outline *outline, const struct record_site *site)
{
    uint64_t number = site->site - MPI_FIRST_SITE;
    if (site->construct != CONSTRUCT_MPI || number >= MPI_MAX_SITES)
        return;
    while (outline->sites.count <= number)
        (void)VECTOR_ADD(&outline->sites);
    outline->sites.items[number] = (struct trace_site){
        site->kind < CALL_KINDS ? (enum call_kind)site->kind : CALL_OTHER,
        is_named(site->call, "MPI_Barrier") || is_named(site->call, "MPI_Allreduce"),
        is_poll(site->call)};
}

static void add_ticks(struct outline *outline, const struct record_ticks *ticks)
{
    const struct record_ticks *last =
        outline->ticks.count ? &outline->ticks.items[outline->ticks.count - 1] : NULL;
    if (!last || (ticks->ticks > last->ticks && ticks->time > last->time))
        *VECTOR_ADD(&outline->ticks) = *ticks;
}

static void read_definitions(struct outline *outline, struct cursor records)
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
            add_site(outline, &record.site);
        else if (kind == RECORD_TICKS)
            add_ticks(outline, &record.ticks);
        else
            *VECTOR_ADD(&outline->communicators) = record.communicator;
    }
}

static void add_gap(struct outline *outline, uint64_t start, uint64_t end)
{
    if (outline->gaps.count && outline->gaps.items[outline->gaps.count - 1].end == start)
        outline->gaps.items[outline->gaps.count - 1].end = end;
    else
        *VECTOR_ADD(&outline->gaps) = (struct chunk_gap){start, end};
}

void outline_read(struct outline *outline, const char *path)
{
    SCOPED(mapped_file) file = {0};
    mapped_file_open(&file, path);
    struct chunk_scan scan = {file.bytes, file.size, .unchecked = ~(1U << STREAM_PROCESS)};
    SCOPED(map) writers = {0};
    size_t evicted = 0;
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        if (chunk.stream == STREAM_PROCESS)
            read_definitions(outline, chunk.records);
        mapped_file_pass(&file, &evicted, scan.position);
        if (chunk.stream != STREAM_EVENTS)
            continue;
        uint32_t index = map_intern(&writers, 0, chunk.writer, (uint32_t)outline->streams.count);
        if (index == outline->streams.count)
            (void)VECTOR_ADD(&outline->streams);
        uint64_t offset = (uint64_t)(chunk.records.at - file.bytes) - sizeof(struct chunk_header);
        *VECTOR_ADD(&outline->streams.items[index].chunks) = (struct event_chunk){
            offset, (uint32_t)cursor_left(&chunk.records), chunk.sequence, chunk.seal};
        if (chunk.seal)
            add_gap(outline, offset, scan.position);
    }
    outline->is_torn = scan.damaged != 0;
}

void outline_code(struct codec *codec, struct outline *outline)
{
    CODE_PLAIN(codec, &outline->ticks);
    CODE_PLAIN(codec, &outline->sites);
    CODE_PLAIN(codec, &outline->communicators);
    CODE_EACH(codec, stream, &outline->streams)
        CODE_PLAIN(codec, &stream->chunks);
    CODE_PLAIN(codec, &outline->gaps);
    CODE(codec, outline->is_torn);
}

void outline_drop(struct outline *outline)
{
    VECTOR_EACH(stream, &outline->streams)
        VECTOR_FREE(&stream->chunks);
    VECTOR_FREE(&outline->streams);
    VECTOR_FREE(&outline->ticks);
    VECTOR_FREE(&outline->sites);
    VECTOR_FREE(&outline->communicators);
    VECTOR_FREE(&outline->gaps);
}
