#include "profile/phases.h"

#include <sys/param.h>

#include "base/mapped_file.h"
#include "format/reader.h"

struct turn {
    uint64_t time;
    size_t order; // marks can share a time
    bool is_wanted;
};

struct timeline {
    VECTOR(struct turn) turns;
    uint32_t outer; // the one that holds before the first turn, or NONE
};

struct image_phases {
    uint32_t process;     // its timeline
    uint32_t first_image; // of that process, whose first thread this one's carries on
};

static uint32_t add_timeline(struct phases *phases, uint32_t outer)
{
    VECTOR_ADD(&phases->timelines)->outer = outer;
    return (uint32_t)phases->timelines.count - 1;
}

static uint32_t owner_of(const struct phases *phases, size_t image, uint64_t thread)
{
    return thread ? (uint32_t)image : phases->images.items[image].first_image;
}

static void add_turn(struct phases *phases, size_t image, uint64_t thread, struct turn turn)
{
    uint32_t process = phases->images.items[image].process;
    uint32_t own = map_intern(&phases->threads, owner_of(phases, image, thread), thread,
                              (uint32_t)phases->timelines.count);
    if (own == phases->timelines.count)
        add_timeline(phases, process);
    turn.order = phases->timelines.items[process].turns.count;
    *VECTOR_ADD(&phases->timelines.items[own].turns) = turn;
    *VECTOR_ADD(&phases->timelines.items[process].turns) = turn;
}

static void read_marks(struct phases *phases, const struct survey *survey, size_t image,
                       const struct filter *filter)
{
    const struct image_file *file = &survey->images.items[image];
    SCOPED(mapped_file) mapping = {0};
    mapped_file_open(&mapping, file->path);
    struct chunk_scan scan = {.bytes = mapping.bytes, .size = mapping.size};
    for (struct chunk chunk; chunk_next(&scan, &chunk);) {
        uint64_t kind;
        struct record_mark mark;
        for (struct cursor body;
             (chunk.stream == STREAM_PROCESS || chunk.stream == STREAM_SAMPLES) &&
             record_next(&chunk.records, &kind, &body);)
            if (kind == RECORD_MARK && record_decode(body, RECORD_MARK, &mark))
                add_turn(phases, image, mark.thread,
                         (struct turn){survey_run_time(survey, file, mark.time),
                                       .is_wanted = filter_names_mark(filter, mark.name.chars,
                                                                      mark.name.size)});
    }
}

static uint64_t key_of(const struct record_image *start, uint64_t pid)
{
    return XXH3_64bits_withSeed(start->boot_id.chars, start->boot_id.size,
                                hash_pair(pid, start->pid_namespace));
}

static int by_time(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

void phases_read(struct phases *phases, const struct survey *survey, const struct filter *filter)
{
    SCOPED(map) pids = {0};
    // The timeline of the latest process with each of those, since a PID can be reused.
    SCOPED_FREE uint32_t *latest = NEW_ARRAY(uint32_t, survey->images.count);
    struct image_phases current = {0};
    for (uint32_t i = 0; i < survey->images.count; i++) {
        const struct image_file *file = &survey->images.items[i];
        if (!i || !image_file_continues(file - 1, file)) {
            uint32_t parent = map_find(&pids, 0, key_of(&file->start, file->start.parent_pid));
            current = (struct image_phases){
                add_timeline(phases, parent == NONE ? NONE : latest[parent]), i};
            latest[map_intern(&pids, 0, key_of(&file->start, file->start.pid), i)] =
                current.process;
        }
        *VECTOR_ADD(&phases->images) = current;
        read_marks(phases, survey, i, filter);
    }
    VECTOR_EACH(timeline, &phases->timelines)
        VECTOR_SORT(&timeline->turns, by_time);
}

uint32_t phases_timeline(const struct phases *phases, size_t image, uint64_t thread)
{
    uint32_t own = map_find(&phases->threads, owner_of(phases, image, thread), thread);
    return own == NONE ? phases->images.items[image].process : own;
}

bool phases_keep(const struct phases *phases, uint32_t timeline, uint64_t time, uint64_t *until)
{
    while (timeline != NONE) {
        const struct timeline *line = &phases->timelines.items[timeline];
        size_t rank = VECTOR_RANK(&line->turns, time, time);
        if (rank < line->turns.count)
            *until = MIN(*until, line->turns.items[rank].time);
        if (rank)
            return line->turns.items[rank - 1].is_wanted;
        timeline = line->outer;
    }
    return false;
}

void phases_drop(struct phases *phases)
{
    VECTOR_EACH(timeline, &phases->timelines)
        VECTOR_FREE(&timeline->turns);
    VECTOR_FREE(&phases->timelines);
    VECTOR_FREE(&phases->images);
    map_drop(&phases->threads);
}
