#include "profile/image.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/fixed_text.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "binary/binary.h"
#include "format/reader.h"
#include "profile/jit_names.h"
#include "profile/kernel.h"
#include "profile/plausible.h"
#include "profile/slicer.h"

#define HIDDEN (NONE - 1) // the agent, whose wrappers are no frames of the program's

struct path {
    uint32_t node; // NODE_ROOT for a root
    uint8_t end;
    bool has_gap;      // a path or a module that it refers to is missing
    bool is_ours;      // its innermost frame is the agent's
    uint32_t jit_step; // unless it is 0, the node depends on the time
};

struct writer {
    uint32_t number;
    uint32_t sequences[STREAM_SAMPLES + 1]; // of each stream's next chunk
    VECTOR(struct path) paths;              // from number 1 on, as far as none is missing
};

struct reading {
    struct image *image;
    struct profile *profile;
    const char *experiment;
    const struct image_file *file;
    const struct record_image *start;
    uint64_t end_time;       // 0 while the image runs, and if it was killed
    uint64_t others_read_at; // by the thread that ended it; 0 if it was alone
    bool verified;           // the current chunk
    struct map modules, writer_index, thread_index, entry_index, stray_index;
    struct map tally_index, counted_index;
    struct map named_sites; // by the number of their frames
    struct jit_names jit_names;
    VECTOR(struct writer) writers;
    VECTOR(struct path) strays; // paths past a gap, whose numbers can be anything
};

static void read_module(struct reading *reading, const struct record_module *record)
{
    struct module_id id = {.size = (uint8_t)MIN(record->id.size, MODULE_ID_MAX),
                           .from_content = record->flags & MODULE_CONTENT_ID};
    if (id.size)
        memcpy(id.bytes, record->id.chars, id.size);
    SCOPED(text) path = {0};
    if (record->flags & MODULE_VDSO) {
        char digits[2 * MODULE_ID_MAX + 1];
        struct fixed_text hex = fixed_text_in(digits, sizeof digits);
        fixed_text_add_hex(&hex, id.bytes, id.size);
        text_format(&path, "%s/" EXPERIMENT_BINARIES "/%s", reading->experiment, digits);
    } else {
        text_append(&path, record->path.chars, record->path.size);
    }
    const char *name =
        record->flags & MODULE_VDSO ? BINARY_VDSO_NAME : string_base_name(text_string(&path));
    uint32_t index = record->flags & MODULE_AGENT
                         ? HIDDEN
                         : profile_module(reading->profile, name, text_string(&path), &id);
    map_intern(&reading->modules, 0, record->space, index);
    if (index != HIDDEN && !reading->profile->modules.items[index].recorded)
        reading->profile->modules.items[index].recorded = reading->start->real_time;
}

static uint32_t thread_index(struct reading *reading, uint64_t number)
{
    struct image *image = reading->image;
    uint32_t index = map_intern(&reading->thread_index, 0, number, (uint32_t)image->threads.count);
    if (index == image->threads.count)
        VECTOR_ADD(&image->threads)->start.thread = number;
    return index;
}

static struct image_thread *thread_numbered(struct reading *reading, uint64_t number)
{
    uint32_t index = thread_index(reading, number);
    return &reading->image->threads.items[index];
}

static struct tally *tally_of(struct reading *reading, uint32_t thread, uint64_t source)
{
    struct image *image = reading->image;
    uint32_t index =
        map_intern(&reading->tally_index, thread, source, (uint32_t)image->tallies.count);
    if (index == image->tallies.count)
        *VECTOR_ADD(&image->tallies) = (struct tally){thread, source};
    return &image->tallies.items[index];
}

static bool read_count(struct reading *reading, struct cursor body)
{
    struct record_count count;
    if (!record_decode(body, RECORD_COUNT, &count))
        return false;
    struct tally *tally = tally_of(reading, thread_index(reading, count.thread), count.source);
    if (count.time >= tally->reading.time) {
        tally->reading = count;
        tally->after_reading = 0;
    }
    return true;
}

// NONE for a frame in no module of the program's.
static uint32_t site_at(struct reading *reading, uint64_t frame)
{
    uint32_t module = map_find(&reading->modules, 0, frame_space(frame));
    return module >= HIDDEN ? NONE : profile_site(reading->profile, module, frame_address(frame));
}

static bool read_constructs(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_site site;
        struct record_tallies tallies;
        struct record_calls calls;
    } record;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_SITE) {
        uint32_t site = site_at(reading, record.site.frame);
        constructs_define(reading->profile, &reading->image->constructs, &record.site, site,
                          site_at(reading, record.site.body));
        return true;
    }
    struct construct_reading place = {reading->profile, reading->image, reading->file,
                                      thread_index(reading, record.tallies.thread)};
    return kind == RECORD_TALLIES ? constructs_read_tallies(&place, &record.tallies)
                                  : constructs_read_calls(&place, &record.calls);
}

static bool read_mpi(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_mpi_sums sums;
        struct record_ticks ticks;
    } record;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_TICKS) {
        mpi_calls_read_ticks(&reading->image->mpi, &record.ticks);
        return true;
    }
    return mpi_calls_read_sums(
        &(struct construct_reading){reading->profile, reading->image, reading->file,
                                    thread_index(reading, record.sums.thread)},
        &record.sums);
}

static void read_live_sums(struct reading *reading, struct cursor payload)
{
    for (const struct live_sum *sum = (const void *)payload.at;
         (const uint8_t *)(sum + 1) <= payload.end; sum++) {
        uint32_t thread = map_find(&reading->thread_index, 0, sum->thread);
        if (thread != NONE)
            mpi_calls_read_rest(&(struct construct_reading){reading->profile, reading->image,
                                                            reading->file, thread},
                                sum);
    }
}

static bool read_named_frame(struct reading *reading, struct cursor body)
{
    struct record_named_frame record;
    if (!record_decode(body, RECORD_NAMED_FRAME, &record))
        return false;
    map_intern(&reading->named_sites, 0, record.number,
               named_frames_site(reading->profile, &record));
    return true;
}

static bool read_perf_map(struct reading *reading, struct cursor body)
{
    struct record_perf_map record;
    if (!record_decode(body, RECORD_PERF_MAP, &record))
        return false;
    jit_names_add(&reading->jit_names, &record);
    return true;
}

// The records that mean the same in any stream. False if damaged.
static bool read_general(struct reading *reading, uint64_t kind, struct cursor body)
{
    union {
        struct record_module module;
        struct record_thread thread;
        struct record_thread_clock clock;
        struct record_thread_name name;
        struct record_mark mark;
    } record;
    if (kind == RECORD_COUNT)
        return read_count(reading, body);
    if (kind >= RECORD_SITE && kind <= RECORD_CALLS)
        return read_constructs(reading, kind, body);
    if (kind == RECORD_MPI_SUMS || kind == RECORD_TICKS)
        return read_mpi(reading, kind, body);
    if (kind == RECORD_NAMED_FRAME)
        return read_named_frame(reading, body);
    if (kind == RECORD_PERF_MAP)
        return read_perf_map(reading, body);
    if (kind == RECORD_PAUSE)
        return record_decode(body, RECORD_PAUSE, VECTOR_ADD(&reading->image->pauses));
    if (kind != RECORD_MODULE && kind != RECORD_MARK &&
        (kind < RECORD_THREAD || kind > RECORD_THREAD_NAME))
        return true;
    if (!record_decode(body, (enum record_kind)kind, &record))
        return false;
    if (kind == RECORD_MODULE) {
        read_module(reading, &record.module);
        return true;
    }
    if (!reading->verified &&
        (kind == RECORD_THREAD
             ? !plausible_clock(reading->start, record.thread.cpu, record.thread.time, 1)
             : kind == RECORD_THREAD_CLOCK && !plausible_reading(reading->start, &record.clock)))
        return false;
    struct image_thread *thread = thread_numbered(reading, record.thread.thread);
    reading->image->last_time = MAX(reading->image->last_time, record.thread.time);
    if (kind == RECORD_THREAD) {
        thread->start = record.thread;
    } else if (kind == RECORD_THREAD_CLOCK && record.clock.time >= thread->clock.time) {
        thread->clock = record.clock;
        thread->after_clock = 0;
    } else if (kind == RECORD_THREAD_NAME && record.name.time >= thread->named_at) {
        thread->named_at = record.name.time;
        thread->name =
            arena_copy(&reading->profile->arena, record.name.name.chars, record.name.name.size);
    } else if (kind == RECORD_MARK) {
        *VECTOR_ADD(&reading->image->marks) = (struct mark){
            arena_copy(&reading->profile->arena, record.mark.name.chars, record.mark.name.size),
            (uint32_t)(thread - reading->image->threads.items), record.mark.time};
    }
    return true;
}

static struct writer *writer_numbered(struct reading *reading, uint32_t number)
{
    uint32_t index =
        map_intern(&reading->writer_index, 0, number, (uint32_t)reading->writers.count);
    if (index == reading->writers.count)
        VECTOR_ADD(&reading->writers)->number = number;
    return &reading->writers.items[index];
}

static struct path partial_root(struct reading *reading, uint64_t end)
{
    return (struct path){.node = profile_node(reading->profile, NODE_ROOT, SITE_PARTIAL),
                         .end = (uint8_t)MIN(end, STACK_ENDS)};
}

// What hangs from a missing path is as good as a walk that stopped early.
static struct path find_path(struct reading *reading, const struct writer *writer, uint64_t number)
{
    if (number - 1 < writer->paths.count)
        return writer->paths.items[number - 1];
    uint32_t stray = map_find(&reading->stray_index, writer->number, number);
    if (stray < reading->strays.count)
        return reading->strays.items[stray];
    struct path missing = partial_root(reading, STACK_ENDS);
    missing.has_gap = true;
    return missing;
}

static void define_path(struct reading *reading, struct writer *writer, uint64_t number,
                        struct path path)
{
    if (number - 1 == writer->paths.count) {
        *VECTOR_ADD(&writer->paths) = path;
        return;
    }
    uint32_t fresh = (uint32_t)reading->strays.count;
    if (map_intern(&reading->stray_index, writer->number, number, fresh) == fresh)
        *VECTOR_ADD(&reading->strays) = path;
}

static struct path extend_path(struct reading *reading, const struct writer *writer,
                               const struct path_reader *frame)
{
    if (frame->space == FRAME_ROOT)
        return stack_end_is_complete(frame->address)
                   ? (struct path){NODE_ROOT, (uint8_t)frame->address}
                   : partial_root(reading, frame->address);
    struct path path = find_path(reading, writer, frame->parent);
    if (frame->space == FRAME_SYSTEM_CALL && path.is_ours) // wrappers leave waiting to libc
        return (struct path){NODE_ROOT, path.end};
    if (frame->space == FRAME_KERNEL || frame->space == FRAME_SYSTEM_CALL) {
        if (path.node != NODE_ROOT) // else the agent made the call
            path.node = profile_node(
                reading->profile, path.node,
                kernel_site(reading->profile, reading->start, frame->space, frame->address));
        return path;
    }
    if (frame->space == FRAME_NAMED) {
        uint32_t site = map_find(&reading->named_sites, 0, frame->address);
        return (struct path){
            profile_node(reading->profile, path.node, site == NONE ? SITE_UNKNOWN : site), path.end,
            path.has_gap || site == NONE};
    }
    uint32_t module = map_find(&reading->modules, 0, frame->space);
    path.is_ours = module == HIDDEN;
    if (path.is_ours)
        return path;
    path.has_gap |= module == NONE && frame->space >= FRAME_FIRST_MODULE;
    uint32_t site =
        frame->space == FRAME_SIGNAL ? SITE_SIGNAL
        : frame->space == FRAME_CONSTRUCT
            ? constructs_marker(reading->profile, &reading->image->constructs, frame->address)
        : module == NONE ? SITE_UNKNOWN
                         : profile_site(reading->profile, module, frame->address);
    path.node = profile_node(reading->profile, path.node, site);
    return path;
}

// Gives a step to a path that leads through generated code.
static struct path note_jit_step(struct reading *reading, const struct writer *writer,
                                 const struct path_reader *frame, struct path path)
{
    if (!reading->jit_names.symbols.count || frame->space == FRAME_ROOT || path.node == NODE_ROOT)
        return path;
    struct path parent = find_path(reading, writer, frame->parent);
    path.jit_step = path.node == parent.node
                        ? parent.jit_step
                        : jit_names_extend(&reading->jit_names, parent.jit_step, parent.node,
                                           reading->profile->nodes.items[path.node].site,
                                           frame->space == FRAME_UNKNOWN ? frame->address : 0);
    return path;
}

static bool read_paths(struct reading *reading, struct writer *writer, struct cursor body)
{
    struct path_reader reader = record_read_paths(body);
    while (record_next_path(&reader)) {
        if (!reader.path)
            return false;
        define_path(reading, writer, reader.path,
                    note_jit_step(reading, writer, &reader, extend_path(reading, writer, &reader)));
    }
    return !reader.body.failed;
}

static void add_events(struct reading *reading, uint32_t thread, uint32_t node,
                       const struct record_sample *sample, uint64_t time)
{
    struct image *image = reading->image;
    struct tally *tally = tally_of(reading, thread, sample->source);
    tally->samples++;
    tally->after_reading += time > tally->reading.time ? sample->count : 0;
    uint32_t number = (uint32_t)(tally - image->tallies.items);
    uint32_t index =
        map_intern(&reading->counted_index, number, node, (uint32_t)image->counted.count);
    if (index == image->counted.count)
        *VECTOR_ADD(&image->counted) = (struct counted){number, node, 0};
    image->counted.items[index].weight += sample->count;
}

static void add_sample(struct reading *reading, const struct writer *writer, uint32_t thread,
                       const struct record_sample *sample, uint64_t time)
{
    struct path path = find_path(reading, writer, sample->path);
    if (path.jit_step)
        path.node = jit_names_node(&reading->jit_names, reading->profile, path.jit_step, time);
    if (path.node == NODE_ROOT) // every frame was the agent's
        path.node = profile_node(reading->profile, NODE_ROOT, SITE_SONDE);
    struct image_thread *owner = &reading->image->threads.items[thread];
    struct image *image = reading->image;
    bool is_wait = sample->source == SOURCE_BLOCKED || sample->source == SOURCE_PREEMPTED;
    bool has_path = sample->path || !is_wait;
    image->damaged += has_path && path.has_gap && time < reading->end_time;
    if (image->keeps_moments && (is_wait || !sample->source))
        *VECTOR_ADD(&image->moments) = (struct moment){thread,
                                                       has_path ? path.node : NONE,
                                                       (uint32_t)sample->source,
                                                       (uint32_t)sample->cpu,
                                                       time,
                                                       sample->count};
    if (is_wait || reading->start->flags & IMAGE_OFF_CPU)
        return;
    if (image->slicer)
        slicer_add_sample(image->slicer,
                          &(struct sighting){reading->file, thread, path.node, owner->start.thread,
                                             time, path.end},
                          sample);
    if (sample->source) {
        add_events(reading, thread, path.node, sample, time);
        return;
    }
    owner->samples++;
    if (reading->profile->mpi.keeps_instants &&
        filter_admits(&reading->profile->filter, FILTER_CPU, sample->cpu))
        mpi_calls_add_instant(reading->profile,
                              (struct instant){thread, path.node, (int64_t)time,
                                               sample->weights[WEIGHT_USER] +
                                                   sample->weights[WEIGHT_KERNEL] +
                                                   sample->weights[WEIGHT_USER_TICKS] +
                                                   sample->weights[WEIGHT_KERNEL_TICKS]});
    struct metric *metrics = reading->profile->metrics.items;
    metrics[METRIC_CPU].samples++;
    metrics[METRIC_KERNEL].samples +=
        sample->weights[WEIGHT_KERNEL] || sample->weights[WEIGHT_KERNEL_TICKS];
    reading->profile->facts.samples++;
    reading->profile->facts.complete += stack_end_is_complete(path.end);
    if (path.end < STACK_ENDS)
        reading->profile->facts.stack_ends[path.end]++;
    for (uint32_t source = 0; source < WEIGHT_SOURCES; source++) {
        if (!sample->weights[source])
            continue;
        uint32_t index =
            map_intern(&reading->entry_index, thread, (uint64_t)path.node * WEIGHT_SOURCES + source,
                       (uint32_t)image->entries.count);
        if (index == image->entries.count)
            *VECTOR_ADD(&image->entries) = (struct entry){thread, path.node, source, 0};
        image->entries.items[index].weight += sample->weights[source];
        owner->weight += sample->weights[source];
        image->heaviest = MAX(image->heaviest, sample->weights[source]);
        owner->after_clock += time > owner->clock.time ? sample->weights[source] : 0;
    }
}

static bool read_sum(struct reading *reading, const struct writer *writer, struct cursor body)
{
    struct record_sum sum;
    if (!record_decode(body, RECORD_SUM, &sum))
        return false;
    struct path path = find_path(reading, writer, sum.path);
    reading->image->damaged += path.has_gap;
    if (path.node == NODE_ROOT)
        path.node = profile_node(reading->profile, NODE_ROOT, SITE_UNKNOWN);
    uint32_t thread = thread_index(reading, sum.thread);
    *VECTOR_ADD(&reading->image->sums) =
        (struct path_sum){thread, path.node, sum.source, sum.weight, sum.samples};
    return true;
}

// Whether the rest of a samples chunk holds a record that had been committed when the image ended.
// `time` is the last sample's. Threads that ran during the end may leave newer ones, and one record
// that was in the making.
static bool hides_a_record(const struct reading *reading, struct cursor rest, uint64_t time)
{
    uint64_t kind, settled = reading->others_read_at ? reading->others_read_at : reading->end_time;
    bool excused = reading->others_read_at;
    for (struct cursor body; reading->end_time && record_next(&rest, &kind, &body);
         excused = false) {
        // A sample starts with its delay, and the others with a thread's number and the time.
        uint64_t first = cursor_uleb(&body), second = cursor_uleb(&body);
        time += kind == RECORD_SAMPLE ? first : 0;
        if ((kind == RECORD_SAMPLE ? time : second) >= settled)
            return false;
        if (!excused)
            return true;
    }
    return false;
}

// Counts missing chunks as damage. False for one that has come before, and must not count twice.
static bool follows_on(struct reading *reading, struct writer *writer, const struct chunk *chunk)
{
    uint32_t *expected = &writer->sequences[chunk->stream];
    reading->image->damaged += chunk->sequence > *expected;
    if (chunk->sequence < *expected)
        return false;
    *expected = chunk->sequence + 1;
    return true;
}

// False if it is damaged.
static bool read_chunk(struct reading *reading, struct chunk *chunk)
{
    struct writer *writer = writer_numbered(reading, chunk->writer);
    if (!follows_on(reading, writer, chunk))
        return false;
    reading->verified = chunk->seal;
    uint64_t kind, time = chunk->start_time;
    uint32_t thread = NONE;
    for (struct cursor body; record_next(&chunk->records, &kind, &body);) {
        struct record_sample sample;
        reading->image->kinds |= kind < 64 ? UINT64_C(1) << kind : 0;
        if (kind == RECORD_SAMPLE) {
            if (!record_decode_sample(body, &sample))
                return false;
            if (thread == NONE)
                thread = thread_index(reading, chunk->thread);
            time += sample.delay;
            if (!chunk->seal && !plausible_sample(reading->start, &sample, time,
                                                  reading->image->threads.items[thread].weight))
                return false;
            add_sample(reading, writer, thread, &sample, time);
        } else if (kind == RECORD_PATH  ? !read_paths(reading, writer, body)
                   : kind == RECORD_SUM ? !read_sum(reading, writer, body)
                                        : !read_general(reading, kind, body)) {
            return false;
        } else if (kind == RECORD_THREAD) {
            thread = thread_index(reading, cursor_uleb(&body));
        } else if (kind == RECORD_THREAD_CLOCK && chunk->stream == STREAM_PROCESS) {
            cursor_uleb(&body);
            reading->others_read_at = cursor_uleb(&body);
        }
    }
    reading->image->last_time = MAX(reading->image->last_time, time);
    return !chunk->records.failed &&
           (chunk->stream != STREAM_SAMPLES || !hides_a_record(reading, chunk->rest, time));
}

static bool has_grown(const char *path, size_t size)
{
    struct stat status;
    return stat(path, &status) == 0 && (size_t)status.st_size > size;
}

static void keep_whole_records(struct cursor *records)
{
    struct cursor ahead = *records, body;
    records->end = records->at;
    for (uint64_t kind; record_next(&ahead, &kind, &body);)
        records->end = ahead.at;
}

// A replay checks the events that it reads, and with an index the others are not even touched.
static struct chunk_scan start_scan(const struct profile *profile, const struct image_file *file,
                                    const struct mapped_file *mapping)
{
    struct chunk_scan scan = {mapping->bytes, mapping->size,
                              .unchecked = profile->mpi.replays ? 1U << STREAM_EVENTS : 0};
    const struct outline *outline = trace_index_outline(profile->mpi.index, file->path);
    if (outline && outline->gaps.count) {
        scan.gaps = outline->gaps.items;
        scan.gaps_end = scan.gaps + outline->gaps.count;
        uint64_t start = 0;
        VECTOR_EACH(gap, &outline->gaps) {
            mapped_file_fetch_only(mapping, start, gap->start);
            start = gap->end;
        }
        mapped_file_fetch_only(mapping, start, mapping->size);
    }
    return scan;
}

void image_read(struct image *image, struct profile *profile, const char *experiment,
                const struct image_file *file)
{
    struct reading reading = {.image = image,
                              .profile = profile,
                              .experiment = experiment,
                              .file = file,
                              .start = &file->start,
                              .end_time = file->end.how == IMAGE_RUNNING ? 0 : file->end.time};
    image->constructs.first_call = profile->sync.calls.count;
    image->mpi.first_instant = profile->mpi.instants.held.count;
    SCOPED(mapped_file) mapping = {0};
    (reading.end_time ? mapped_file_load : mapped_file_open)(&mapping, file->path);
    struct chunk_scan scan = start_scan(profile, file, &mapping);
    VECTOR(struct chunk) chunks = {0};
    size_t evicted = 0;
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        *VECTOR_ADD(&chunks) = chunk;
        mapped_file_pass(&mapping, &evicted, scan.position);
    }
    if (scan.cut && has_grown(file->path, scan.size)) { // the rest is for a later report
        scan.damaged--;
        if (chunks.count)
            keep_whole_records(&chunks.items[chunks.count - 1].records);
    }
    image->damaged = scan.damaged + (MIN(scan.size, scan.unbroken) < file->end.file_size);
    // Each kind of stream refers only to those before it.
    for (uint32_t stream = STREAM_PROCESS; stream <= STREAM_SAMPLES; stream++) {
        VECTOR_EACH(chunk, &chunks) {
            if (chunk->stream != stream)
                continue;
            image->damaged += !read_chunk(&reading, chunk);
            mapped_file_pass(&mapping, &evicted, (size_t)(chunk->records.end - mapping.bytes));
        }
    }
    VECTOR_EACH(chunk, &chunks)
        if (chunk->stream == STREAM_SUMS && !reading.end_time)
            read_live_sums(&reading, chunk->records);
    VECTOR_FREE(&chunks);
    VECTOR_EACH(writer, &reading.writers)
        VECTOR_FREE(&writer->paths);
    VECTOR_FREE(&reading.writers);
    VECTOR_FREE(&reading.strays);
    map_drop(&reading.stray_index);
    map_drop(&reading.modules);
    map_drop(&reading.named_sites);
    jit_names_drop(&reading.jit_names);
    map_drop(&reading.writer_index);
    map_drop(&reading.thread_index);
    map_drop(&reading.entry_index);
    map_drop(&reading.tally_index);
    map_drop(&reading.counted_index);
}

void image_drop(struct image *image)
{
    VECTOR_FREE(&image->threads);
    VECTOR_FREE(&image->entries);
    VECTOR_FREE(&image->tallies);
    VECTOR_FREE(&image->counted);
    VECTOR_FREE(&image->sums);
    VECTOR_FREE(&image->marks);
    VECTOR_FREE(&image->moments);
    VECTOR_FREE(&image->pauses);
    image_constructs_drop(&image->constructs);
    image_mpi_drop(&image->mpi);
}
