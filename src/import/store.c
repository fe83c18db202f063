#include "import/store.h"

#include <errno.h>
#include <sys/param.h>

#include "base/text.h"
#include "format/writer.h"
#include "profile/grouping.h"

enum {
    START = 1, // the time of every record; 0 would mean that it is missing
    ROOT_PATH = 1,
    LARGEST_CHUNK = 8 * IMPORTED_MAX_NAME,
};

struct sheet {
    struct data_file file;
    struct stream streams[STREAM_SAMPLES + 1];
    bool has_dropped;
};

// A frame or a path, as the file of one process has it.
struct copy {
    uint32_t process; // plus 1
    uint32_t number;
};

struct storing {
    const struct imported *profile;
    const char *experiment;
    struct grouping sums; // by thread
    struct copy *frames, *paths;
    VECTOR(uint32_t) missing; // paths that are still to be written, innermost first
    struct sheet sheet;
    uint32_t process, last_path;
};

static int sheet_open(struct sheet *sheet, const char *experiment, uint32_t number)
{
    sheet->has_dropped = false;
    for (enum stream_kind kind = STREAM_PROCESS; kind <= STREAM_SAMPLES; kind++) {
        stream_init(&sheet->streams[kind], &sheet->file, kind, 0);
        sheet->streams[kind].max_size = LARGEST_CHUNK;
    }
    return data_file_create_for_rank(&sheet->file, experiment, WRITE_BUFFERED, number);
}

static void put(struct sheet *sheet, enum stream_kind stream, enum record_kind kind,
                const void *record)
{
    sheet->has_dropped |= !stream_write(&sheet->streams[stream], kind, record, START);
}

static int sheet_close(struct sheet *sheet)
{
    for (enum stream_kind kind = STREAM_PROCESS; kind <= STREAM_SAMPLES; kind++) {
        stream_seal(&sheet->streams[kind]);
        sheet->has_dropped |= sheet->streams[kind].chunk != NULL;
    }
    data_file_drop(&sheet->file);
    return sheet->file.error ? sheet->file.error : sheet->has_dropped ? EIO : 0;
}

static uint64_t source_of(uint32_t metric)
{
    return metric <= SUM_KERNEL ? metric : SOURCE_FIRST_EVENT + metric;
}

static void write_path(struct storing *storing, const uint64_t *frames, size_t count,
                       uint32_t parent)
{
    struct sheet *sheet = &storing->sheet;
    sheet->has_dropped |= !stream_write_path(&sheet->streams[STREAM_PATHS], storing->last_path + 1,
                                             parent, frames, count, START);
    storing->last_path += (uint32_t)count;
}

static uint64_t define_frame(struct storing *storing, uint32_t frame)
{
    if (storing->frames[frame].process != storing->process)
        put(&storing->sheet, STREAM_PROCESS, RECORD_NAMED_FRAME,
            &storing->profile->frames.items[frame]);
    storing->frames[frame].process = storing->process;
    return frame_make(FRAME_NAMED, frame);
}

// Gives its number in the current file.
static uint32_t define_path(struct storing *storing, uint32_t path)
{
    const struct imported_path *paths = storing->profile->paths.items;
    for (; path != NONE && storing->paths[path].process != storing->process;
         path = paths[path].parent)
        *VECTOR_ADD(&storing->missing) = path;
    uint32_t number = path == NONE ? ROOT_PATH : storing->paths[path].number;
    while (storing->missing.count) {
        uint64_t frames[RECORD_PATH_MAX_FRAMES];
        size_t count = MIN(storing->missing.count, COUNT_OF(frames));
        for (uint32_t i = 1; i <= count; i++) {
            path = storing->missing.items[--storing->missing.count];
            storing->paths[path] = (struct copy){storing->process, storing->last_path + i};
            frames[count - i] = define_frame(storing, paths[path].frame);
        }
        write_path(storing, frames, count, number);
        number = storing->last_path;
    }
    return number;
}

static void write_thread(struct storing *storing, const struct imported_thread *thread,
                         uint64_t number)
{
    const struct imported *profile = storing->profile;
    struct sheet *sheet = &storing->sheet;
    put(sheet, STREAM_SAMPLES, RECORD_THREAD, &(struct record_thread){number, START, thread->tid});
    if (thread->name.size)
        put(sheet, STREAM_SAMPLES, RECORD_THREAD_NAME,
            &(struct record_thread_name){number, START, thread->name});
    const size_t *starts = &storing->sums.starts[thread - profile->threads.items];
    for (size_t at = starts[0]; at < starts[1]; at++) {
        const struct imported_sum *sum = &profile->sums.items[storing->sums.order[at]];
        put(sheet, STREAM_SAMPLES, RECORD_SUM,
            &(struct record_sum){
                number, define_path(storing, sum->path), source_of(sum->metric), sum->weight,
                profile->metrics.items[sum->metric].has_samples ? sum->samples : 0});
    }
}

static int write_process(struct storing *storing, const struct imported_thread *const *threads,
                         size_t count)
{
    const struct imported *profile = storing->profile;
    struct sheet *sheet = &storing->sheet;
    int error = sheet_open(sheet, storing->experiment, storing->process++);
    if (error)
        return error;
    const struct imported_thread *first = threads[0];
    // Reports number processes by the first of these, and the second keeps them unrelated.
    struct record_image image = {.start_ticks = storing->process,
                                 .pid_namespace = storing->process,
                                 .boot_id = bytes_of("import"),
                                 .host = first->host,
                                 .pid = first->pid,
                                 .flags = IMAGE_IMPORTED,
                                 .time = START,
                                 .real_time = profile->started,
                                 .name = first->process_name.size
                                             ? first->process_name
                                             : bytes_of(string_base_name(profile->name)),
                                 .rank = first->rank};
    put(sheet, STREAM_PROCESS, RECORD_IMAGE, &image);
    storing->last_path = 0;
    write_path(storing, &(uint64_t){frame_make(FRAME_ROOT, STACK_COMPLETE)}, 1, 0);
    for (size_t i = 0; i < count; i++)
        write_thread(storing, threads[i], i);
    struct record_image_end end = {START + profile->duration, IMAGE_EXITED,
                                   .file_size = data_file_settle(&sheet->file)};
    put(sheet, STREAM_PROCESS, RECORD_IMAGE_END, &end);
    return sheet_close(sheet);
}

static int write_run(const struct imported *profile, const char *experiment)
{
    struct sheet sheet;
    int error = sheet_open(&sheet, experiment, 0);
    if (error)
        return error;
    bool has_samples = profile->metrics.items[SUM_CPU].has_samples;
    put(&sheet, STREAM_PROCESS, RECORD_RUN,
        &(struct record_run){.version = bytes_of(SONDE_VERSION),
                             .command = {profile->name, strlen(profile->name) + 1},
                             .time = START,
                             .real_time = profile->started,
                             .imported = IMPORT_IS_ONE | (has_samples ? 0 : IMPORT_LACKS_SAMPLES)});
    for (uint32_t i = 0; i < profile->metrics.count; i++) {
        const struct imported_metric *metric = &profile->metrics.items[i];
        if (metric->is_known)
            put(&sheet, STREAM_PROCESS, RECORD_EVENT,
                &(struct record_event){source_of(i), bytes_of(metric->name), bytes_of(metric->name),
                                       .flags = (metric->is_time ? EVENT_IS_TIME : 0) |
                                                (metric->has_samples ? 0 : EVENT_LACKS_SAMPLES),
                                       .unit = bytes_of(metric->unit ? metric->unit : "")});
    }
    put(&sheet, STREAM_PROCESS, RECORD_RUN_END,
        &(struct record_run_end){START + profile->duration});
    return sheet_close(&sheet);
}

static int compare_bytes(struct bytes a, struct bytes b)
{
    int order = a.size && b.size ? memcmp(a.chars, b.chars, MIN(a.size, b.size)) : 0;
    return order ? order : COMPARE(a.size, b.size);
}

static int compare_processes(const struct imported_thread *a, const struct imported_thread *b)
{
    int order = COMPARE(a->process, b->process);
    order = order ? order : COMPARE(a->rank, b->rank);
    order = order ? order : compare_bytes(a->host, b->host);
    order = order ? order : COMPARE(a->pid, b->pid);
    return order ? order : compare_bytes(a->process_name, b->process_name);
}

static int by_process_then_thread(const void *left, const void *right)
{
    const struct imported_thread *a = *(const struct imported_thread *const *)left,
                                 *b = *(const struct imported_thread *const *)right;
    int order = compare_processes(a, b);
    order = order ? order : COMPARE(a->thread, b->thread);
    order = order ? order : COMPARE(a->tid, b->tid);
    return order ? order : compare_bytes(a->name, b->name);
}

int imported_store(const struct imported *profile, const char *experiment)
{
    size_t count = profile->threads.count;
    SCOPED_FREE const struct imported_thread **threads =
        NEW_ARRAY(const struct imported_thread *, count);
    for (size_t i = 0; i < count; i++)
        threads[i] = &profile->threads.items[i];
    vector_sort(threads, count, sizeof(struct imported_thread *), by_process_then_thread);
    SCOPED(grouping) sums = GROUPING_OF(&profile->sums, NULL, count);
    SCOPED_FREE struct copy *frames = NEW_ARRAY(struct copy, profile->frames.count);
    SCOPED_FREE struct copy *paths = NEW_ARRAY(struct copy, profile->paths.count);
    struct storing storing = {profile, experiment, sums, frames, paths};
    int error = 0;
    for (size_t first = 0, end = 0; !error && first < count; first = end) {
        while (end < count && compare_processes(threads[first], threads[end]) == 0)
            end++;
        error = write_process(&storing, threads + first, end - first);
    }
    VECTOR_FREE(&storing.missing);
    // It comes last, so that reports tell of an import that was killed.
    return error ? error : write_run(profile, experiment);
}
