#include "profile/scan.h"

#include <unistd.h>

#include "base/mapped_file.h"
#include "base/parallel.h"
#include "format/reader.h"
#include "profile/image.h"

struct scanning {
    const char *experiment;
    char *const *paths;
    struct file_scan *scans;
};

struct kept {
    bool has_image, has_omp;
    struct cursor last_ticks;
};

static bool is_needed(struct file_scan *scan, struct kept *kept, uint64_t kind, struct cursor body)
{
    union {
        struct record_site site;
        struct record_image_end end;
    } record;
    if (kind == RECORD_SITE) { // one tells that there are constructs
        bool is_first = !kept->has_omp && record_decode(body, RECORD_SITE, &record) &&
                        construct_is_omp(record.site.construct);
        kept->has_omp |= is_first;
        return is_first;
    }
    kept->has_image |= kind == RECORD_IMAGE;
    if (kind == RECORD_IMAGE_END && record_decode(body, RECORD_IMAGE_END, &record))
        scan->is_running = record.end.how == IMAGE_RUNNING;
    return (kind <= RECORD_NOTICE && kind != RECORD_MODULE) || kind == RECORD_EVENT ||
           kind == RECORD_KERNEL_SYMBOL || kind == RECORD_WORLD || kind == RECORD_EXCHANGES;
}

static void keep_records(struct file_scan *scan, struct kept *kept, struct cursor records)
{
    uint64_t kind;
    const uint8_t *start = records.at;
    for (struct cursor body; record_next(&records, &kind, &body); start = records.at) {
        if (kind == RECORD_TICKS)
            kept->last_ticks = cursor_over(start, (size_t)(records.at - start));
        else if (is_needed(scan, kept, kind, body))
            text_append(&scan->records, (const char *)start, (size_t)(records.at - start));
    }
}

// False if the file is no image's.
static bool look(struct file_scan *scan, const char *path, bool may_copy)
{
    SCOPED(mapped_file) file = {0};
    text_drop(&scan->records);
    *scan = (struct file_scan){(may_copy ? mapped_file_load : mapped_file_open)(&file, path),
                               .is_running = true};
    scan->size = file.size;
    struct kept kept = {0};
    struct chunk_scan chunks = {file.bytes, file.size, .unchecked = ~(1U << STREAM_PROCESS)};
    size_t evicted = 0;
    for (struct chunk chunk; chunk_next(&chunks, &chunk);) {
        scan->has_samples |= chunk.stream == STREAM_SAMPLES;
        scan->has_events |= chunk.stream == STREAM_EVENTS;
        if (chunk.stream == STREAM_PROCESS)
            keep_records(scan, &kept, chunk.records);
        mapped_file_pass(&file, &evicted, chunks.position);
    }
    if (cursor_left(&kept.last_ticks))
        text_append(&scan->records, (const char *)kept.last_ticks.at,
                    cursor_left(&kept.last_ticks));
    scan->new_version = chunks.new_version;
    scan->is_running &= kept.has_image || scan->has_samples;
    return kept.has_image || scan->has_samples;
}

enum file_state scan_check(const char *experiment, const char *path)
{
    SCOPED(profile) *scratch = profile_create(); // a process may have started in it by now
    SCOPED(image) image = {0};
    image_read(&image, scratch, experiment, &(struct image_file){.path = path});
    if (image.damaged || (image_has(&image, RECORD_IMAGE_END) && !image_has(&image, RECORD_IMAGE)))
        return FILE_DAMAGED;
    return !image.kinds && access(path, R_OK) == 0 ? FILE_EMPTY : FILE_SOUND;
}

static void take_one(void *context, size_t index)
{
    const struct scanning *scanning = context;
    struct file_scan *scan = &scanning->scans[index];
    const char *path = scanning->paths[index];
    if (!look(scan, path, true))
        scan->state = scan_check(scanning->experiment, path);
    else if (scan->is_running) // a copy may have caught a writer halfway
        look(scan, path, false);
}

void scans_take(struct scans *scans, const char *experiment, const struct file_list *files,
                size_t first, size_t end)
{
    size_t known = scans->each.count;
    for (size_t i = first; i < end; i++)
        (void)VECTOR_ADD(&scans->each);
    if (first < end)
        parallel_for(
            end - first, take_one,
            &(struct scanning){experiment, files->paths.items + first, scans->each.items + known});
}

void scans_code(struct codec *codec, struct scans *scans)
{
    size_t first = codec->arena ? scans->each.count : 0;
    CODE_EACH_FROM(codec, scan, &scans->each, first) {
        CODE(codec, scan->error);
        CODE(codec, scan->new_version);
        CODE(codec, scan->size);
        CODE(codec, scan->has_samples);
        CODE(codec, scan->has_events);
        CODE(codec, scan->is_running);
        CODE(codec, scan->state);
        size_t size = codec_count(codec, scan->records.length);
        text_repeat(&scan->records, '\0', size - scan->records.length);
        codec_bytes(codec, scan->records.chars, size);
    }
}

void scans_drop(struct scans *scans)
{
    VECTOR_EACH(scan, &scans->each)
        text_drop(&scan->records);
    VECTOR_FREE(&scans->each);
}
