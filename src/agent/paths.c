#include "agent/paths.h"

#include <sys/param.h>

// A full table is emptied: paths are then written again under new numbers, and memory stays
// bounded at 8 MiB a thread.
enum {
    FIRST_CAPACITY = 256,
    MAX_CAPACITY = 1 << 19
};

struct path_entry {
    uint64_t frame;
    uint32_t parent, number; // the number is 0 in a free entry
};

struct path_step {
    uint64_t frame, number;
};

void paths_drop(struct paths *paths)
{
    sys_unmap(paths->entries, paths->capacity * sizeof *paths->entries);
    sys_unmap(paths->trail, paths->trail_capacity * sizeof *paths->trail);
}

void paths_init(struct paths *paths, struct data_file *file, uint32_t writer)
{
    sys_unmap(paths->entries, paths->capacity * sizeof *paths->entries);
    *paths = (struct paths){.trail = paths->trail, .trail_capacity = paths->trail_capacity};
    stream_init(&paths->stream, file, STREAM_PATHS, writer);
}

static struct path_entry *locate(struct paths *paths, uint32_t parent, uint64_t frame)
{
    for (size_t slot = hash_pair(parent, frame);; slot++) {
        struct path_entry *entry = &paths->entries[slot & (paths->capacity - 1)];
        if (!entry->number || (entry->frame == frame && entry->parent == parent))
            return entry;
    }
}

static bool make_room(struct paths *paths)
{
    if (paths->count < paths->capacity / 4 * 3)
        return true;
    struct path_entry *old = paths->entries, *entries = NULL;
    size_t old_capacity = paths->capacity, capacity = MAX(old_capacity * 4, FIRST_CAPACITY);
    capacity = MIN(capacity, MAX_CAPACITY);
    if (capacity > old_capacity)
        entries = sys_map(capacity * sizeof *entries, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (!entries) {
        if (old)
            memset(old, 0, old_capacity * sizeof *old);
        paths->count = 0;
        return old != NULL;
    }
    paths->entries = entries;
    paths->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].number)
            *locate(paths, old[i].parent, old[i].frame) = old[i];
    sys_unmap(old, old_capacity * sizeof *old);
    return true;
}

static bool extend_trail(struct paths *paths, size_t length)
{
    if (length <= paths->trail_capacity)
        return true;
    size_t capacity = MAX(length * 2, FIRST_CAPACITY);
    struct path_step *trail = sys_grow_zeroed(paths->trail, paths->trail_capacity * sizeof *trail,
                                              capacity * sizeof *trail);
    if (trail) {
        paths->trail = trail;
        paths->trail_capacity = capacity;
    }
    return trail != NULL;
}

// Goes down from `path` by `count` frames, and gives how many it took. `trail` may be NULL.
static size_t descend(struct paths *paths, uint32_t *path, const uint64_t *frames, size_t count,
                      struct path_step *trail, uint64_t time)
{
    size_t depth = 0;
    if (!make_room(paths) || count > UINT32_MAX - paths->last_number)
        return 0;
    for (; depth < count; depth++) {
        const struct path_entry *entry = locate(paths, *path, frames[count - 1 - depth]);
        if (!entry->number)
            break;
        *path = entry->number;
        if (trail)
            trail[depth] = (struct path_step){entry->frame, *path};
    }
    while (depth < count) { // below a new path, all are new
        size_t run = MIN(count - depth, RECORD_PATH_MAX_FRAMES);
        if (!stream_write_path(&paths->stream, paths->last_number + 1, *path,
                               frames + count - depth - run, run, time))
            break;
        for (; run; run--, depth++) {
            struct path_entry entry = {frames[count - 1 - depth], *path, ++paths->last_number};
            make_room(paths);
            *locate(paths, *path, entry.frame) = entry;
            paths->count++;
            *path = entry.number;
            if (trail)
                trail[depth] = (struct path_step){entry.frame, *path};
        }
    }
    return depth;
}

uint32_t paths_extend(struct paths *paths, uint32_t path, const uint64_t *frames, size_t count,
                      uint64_t time)
{
    if (path && count)
        descend(paths, &path, frames, count, NULL, time);
    return path;
}

uint32_t paths_intern(struct paths *paths, const uint64_t *frames, size_t count, uint64_t time)
{
    if (!extend_trail(paths, count))
        return 0;
    struct path_step *trail = paths->trail;
    size_t depth = 0;
    for (size_t shared = MIN(count, paths->trail_length);
         depth < shared && trail[depth].frame == frames[count - 1 - depth];)
        depth++;
    uint32_t path = depth ? (uint32_t)trail[depth - 1].number : 0;
    depth += descend(paths, &path, frames, count - depth, trail + depth, time);
    paths->trail_length = depth;
    return depth == count ? path : 0;
}
