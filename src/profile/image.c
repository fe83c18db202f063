#include "profile/image.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/mapped_file.h"
#include "format/reader.h"
#include "profile/image_reading.h"
#include "profile/plausible.h"
#include "profile/slicer.h"

static struct writer *writer_numbered(struct reading *reading, uint32_t number)
{
    uint32_t index =
        map_intern(&reading->writer_index, 0, number, (uint32_t)reading->writers.count);
    if (index == reading->writers.count)
        VECTOR_ADD(&reading->writers)->number = number;
    return &reading->writers.items[index];
}

static void add_events(struct reading *reading, uint32_t thread, uint32_t node,
                       const struct record_sample *sample, uint64_t time)
{
    struct image *image = reading->image;
    struct tally *tally = reading_tally(reading, thread, sample->source);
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
    struct path path = reading_path(reading, writer, sample->path);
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
    struct path path = reading_path(reading, writer, sum.path);
    reading->image->damaged += path.has_gap;
    if (path.node == NODE_ROOT)
        path.node = profile_node(reading->profile, NODE_ROOT, SITE_UNKNOWN);
    uint32_t thread = reading_thread(reading, sum.thread);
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
                thread = reading_thread(reading, chunk->thread);
            time += sample.delay;
            if (!chunk->seal && !plausible_sample(reading->start, &sample, time,
                                                  reading->image->threads.items[thread].weight))
                return false;
            add_sample(reading, writer, thread, &sample, time);
        } else if (kind == RECORD_PATH  ? !image_read_paths(reading, writer, body)
                   : kind == RECORD_SUM ? !read_sum(reading, writer, body)
                                        : !image_read_record(reading, kind, body)) {
            return false;
        } else if (kind == RECORD_THREAD) {
            thread = reading_thread(reading, cursor_uleb(&body));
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
            image_read_live_sums(&reading, chunk->records);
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
