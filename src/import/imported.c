#include "import/imported.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"

enum {
    MAX_THREADS = 1 << 20,
    MAX_NAME_BYTES = 1 << 30,
};

struct imported imported_create(const char *name)
{
    struct imported profile = {name};
    *VECTOR_ADD(&profile.metrics) = (struct imported_metric){"cpu", .is_time = true};
    *VECTOR_ADD(&profile.metrics) = (struct imported_metric){"kernel", .is_time = true};
    return profile;
}

void imported_drop(struct imported *profile)
{
    arena_deinit(&profile->arena);
    VECTOR_FREE(&profile->metrics);
    VECTOR_FREE(&profile->frames);
    VECTOR_FREE(&profile->paths);
    VECTOR_FREE(&profile->threads);
    VECTOR_FREE(&profile->sums);
    VECTOR_FREE(&profile->warnings);
    map_drop(&profile->frame_index);
    map_drop(&profile->path_index);
    map_drop(&profile->thread_index);
    map_drop(&profile->sum_index);
}

static bool is_free(const struct imported *profile, const char *name, bool is_time)
{
    static const char *const times[] = {"blocked", "preempted", "idle"};
    for (size_t i = 0; !is_time && i < COUNT_OF(times); i++)
        if (strcmp(name, times[i]) == 0)
            return false;
    VECTOR_EACH(metric, &profile->metrics)
        if (strcmp(name, metric->name) == 0)
            return false;
    return strcmp(name, "wall") != 0 && (!is_time || strcmp(name, "samples") != 0);
}

uint32_t imported_metric(struct imported *profile, struct imported_metric metric)
{
    metric.is_known = true;
    for (uint32_t i = SUM_CPU; metric.is_time && i <= SUM_KERNEL; i++) {
        struct imported_metric *fixed = &profile->metrics.items[i];
        if (!fixed->is_known && strcmp(fixed->name, metric.name) == 0) {
            *fixed = metric;
            return i;
        }
    }
    const char *suffix = metric.is_time ? "time" : metric.unit ? metric.unit : "count";
    if (!is_free(profile, metric.name, metric.is_time))
        metric.name = arena_format(&profile->arena, "%s_%s", metric.name, suffix);
    while (!is_free(profile, metric.name, metric.is_time))
        metric.name = arena_format(&profile->arena, "%s_%zu", metric.name, profile->metrics.count);
    *VECTOR_ADD(&profile->metrics) = metric;
    return (uint32_t)profile->metrics.count - 1;
}

// False if this or any other limit is broken.
static bool keeps_limit(struct imported *profile, bool holds, const char *excess)
{
    if (!holds && !profile->excess)
        profile->excess = excess;
    return !profile->excess;
}

static uint64_t hash_names(struct imported *profile, uint64_t hash, const struct bytes *names,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keeps_limit(profile, names[i].size <= IMPORTED_MAX_NAME, "a name of over 256 KiB"))
            hash = XXH3_64bits_withSeed(names[i].chars, names[i].size, hash);
    return hash;
}

uint32_t imported_frame(struct imported *profile, struct record_named_frame frame)
{
    uint64_t numbers[] = {frame.line, frame.first_line, frame.distinction};
    struct bytes names[] = {frame.function, frame.module, frame.file, frame.id};
    uint64_t key =
        hash_names(profile, XXH3_64bits(numbers, sizeof numbers), names, COUNT_OF(names));
    if (!keeps_limit(profile, profile->frames.count < IMPORTED_MAX_ITEMS, "too many frames") ||
        !keeps_limit(profile, profile->name_bytes <= MAX_NAME_BYTES, "over 1 GiB of names"))
        return 0;
    frame.number = map_intern(&profile->frame_index, (uint32_t)frame.kind, key,
                              (uint32_t)profile->frames.count);
    if (frame.number == profile->frames.count) {
        *VECTOR_ADD(&profile->frames) = frame;
        profile->name_bytes += record_size(RECORD_NAMED_FRAME, &frame);
    }
    return (uint32_t)frame.number;
}

uint32_t imported_thread(struct imported *profile, struct imported_thread thread)
{
    uint64_t numbers[] = {thread.process, thread.rank, thread.pid, thread.thread, thread.tid};
    struct bytes names[] = {thread.host, thread.process_name, thread.name};
    // A thread that has a number stays the same when it is renamed.
    uint64_t key =
        hash_names(profile, XXH3_64bits(numbers, sizeof numbers), names, COUNT_OF(names) - 1);
    uint64_t with_name = hash_names(profile, key, &thread.name, 1);
    if (!keeps_limit(profile, profile->threads.count < MAX_THREADS, "over a million threads"))
        return 0;
    uint32_t index =
        map_intern(&profile->thread_index, 0, thread.thread || thread.tid ? key : with_name,
                   (uint32_t)profile->threads.count);
    if (index == profile->threads.count)
        *VECTOR_ADD(&profile->threads) = thread;
    return index;
}

uint32_t imported_path(struct imported *profile, uint32_t parent, uint32_t frame)
{
    if (!keeps_limit(profile, profile->paths.count < IMPORTED_MAX_ITEMS, "too many call paths"))
        return 0;
    uint32_t index =
        map_intern(&profile->path_index, parent, frame, (uint32_t)profile->paths.count);
    if (index == profile->paths.count)
        *VECTOR_ADD(&profile->paths) = (struct imported_path){parent, frame};
    return index;
}

void imported_add(struct imported *profile, struct imported_sum sum)
{
    struct imported_metric *metric = &profile->metrics.items[sum.metric];
    if ((!sum.weight && !sum.samples) ||
        !keeps_limit(profile, profile->sums.count < IMPORTED_MAX_ITEMS, "too many stacks") ||
        !keeps_limit(profile,
                     sum.weight <= IMPORTED_MAX_TOTAL - metric->total &&
                         sum.samples <= IMPORTED_MAX_TOTAL - metric->samples,
                     "weights that add up to over 2^62"))
        return;
    metric->total += sum.weight;
    metric->samples += sum.samples;
    uint32_t index =
        map_intern(&profile->sum_index, sum.thread, (uint64_t)sum.path << 32 | sum.metric,
                   (uint32_t)profile->sums.count);
    if (index == profile->sums.count) {
        *VECTOR_ADD(&profile->sums) = sum;
    } else {
        profile->sums.items[index].weight += sum.weight;
        profile->sums.items[index].samples += sum.samples;
    }
}

void imported_warn(struct imported *profile, const char *format, ...)
{
    SCOPED(text) text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    *VECTOR_ADD(&profile->warnings) = arena_string(&profile->arena, text_string(&text));
}

struct error *imported_check(const struct imported *profile)
{
    if (profile->excess)
        return error_failure("%s has %s, which is more than Sonde can hold; import a part of it",
                             profile->name, profile->excess);
    if (!profile->sums.count)
        return error_failure("%s has no stack with a weight; check the tool that wrote it",
                             profile->name);
    return NULL;
}

uint64_t imported_time_unit(struct bytes unit)
{
    static const struct {
        const char *names[3];
        uint64_t nanoseconds;
    } units[] = {{{"ns", "nanosecond", "nanoseconds"}, 1},
                 {{"us", "microsecond", "microseconds"}, NS_PER_US},
                 {{"ms", "millisecond", "milliseconds"}, NS_PER_MS},
                 {{"s", "second", "seconds"}, NS_PER_SECOND}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names); j++)
            if (bytes_are(unit, units[i].names[j]))
                return units[i].nanoseconds;
    return 0;
}
