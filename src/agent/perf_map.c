#include "agent/perf_map.h"

#include <errno.h>
#include <sys/param.h>

#include "base/fixed_text.h"
#include "base/hash.h"
#include "base/sys.h"

enum {
    MAX_TOTAL = 256 << 20,
    ENDING_SIZE = 1024
};

// Anybody can put a file into /tmp.
static bool is_trusted(const struct perf_map *map, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == map->owner;
}

bool perf_map_begin(struct perf_map *map, const char *root, pid_t pid, uid_t owner, uint64_t since)
{
    memset(map, 0, offsetof(struct perf_map, piece));
    struct fixed_text path = fixed_text_in(map->path, sizeof map->path);
    fixed_text_add(&path, root);
    fixed_text_add(&path, "/tmp/perf-");
    fixed_text_add_number(&path, (uint64_t)pid);
    fixed_text_add(&path, ".map");
    map->owner = owner;
    struct stat status;
    return !sys_stat(AT_FDCWD, map->path, &status, AT_SYMLINK_NOFOLLOW) &&
           is_trusted(map, &status) && sys_nanoseconds(status.st_mtim) <= since;
}

bool perf_map_has_news(const struct perf_map *map, bool is_last, int *error)
{
    struct stat status;
    *error = 0;
    if (sys_stat(AT_FDCWD, map->path, &status, AT_SYMLINK_NOFOLLOW))
        return false;
    bool is_same = status.st_ino == map->seen.st_ino && status.st_size == map->seen.st_size &&
                   sys_nanoseconds(status.st_mtim) == sys_nanoseconds(map->seen.st_mtim);
    *error = !is_trusted(map, &status)  ? EPERM
             : map->total >= MAX_TOTAL  ? EFBIG
             : is_same && map->is_stale ? ESTALE
                                        : 0;
    // The last reading also takes a line that has not ended, which may be the only one.
    bool has_rest = map->is_believed || map->offset < (uint64_t)status.st_size;
    return !*error && (!is_same || (is_last && has_rest));
}

// A negative number if it has become a file that is not to be believed.
static int open_file(struct perf_map *map)
{
    int fd = sys_open(map->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || (!sys_stat(fd, "", &map->seen, AT_EMPTY_PATH) && is_trusted(map, &map->seen)))
        return fd;
    sys_close(fd);
    return -1;
}

static uint64_t hash_ending(struct perf_map *map, int fd)
{
    size_t size = (size_t)MIN(map->offset, ENDING_SIZE);
    long got = sys_read_at(fd, map->piece, size, map->offset - size);
    return XXH64(map->piece, (size_t)MAX(got, 0), 0);
}

void perf_map_skip(struct perf_map *map)
{
    int fd = open_file(map);
    if (fd < 0)
        return;
    map->offset = (uint64_t)map->seen.st_size;
    map->ending = hash_ending(map, fd);
    map->is_stale = true;
    sys_close(fd);
}

// Gives how many of the piece's bytes are done with. A line that fills a whole piece is cut.
static size_t pass_on(struct perf_map *map, size_t size, bool is_last, perf_map_sink *sink,
                      void *context)
{
    size_t start = 0, end = size;
    while (map->is_in_long_line && start < size)
        map->is_in_long_line = map->piece[start++] != '\n';
    while (end > start && map->piece[end - 1] != '\n')
        end--;
    if (!end && (size == sizeof map->piece || is_last)) {
        end = size;
        map->is_in_long_line = true;
    }
    if (end > start) {
        sink(context, (struct bytes){map->piece + start, end - start});
        map->is_believed = true;
    }
    return end;
}

void perf_map_read(struct perf_map *map, bool is_last, perf_map_sink *sink, void *context)
{
    uint64_t written = sys_nanoseconds(map->seen.st_mtim);
    int fd = open_file(map);
    if (fd < 0)
        return;
    // It may have been written anew, and at fixed addresses even just as the earlier process did.
    bool is_repeated = map->is_stale && (uint64_t)map->seen.st_size == map->offset &&
                       sys_nanoseconds(map->seen.st_mtim) != written;
    if (is_repeated || (map->offset && hash_ending(map, fd) != map->ending)) {
        map->is_stale = false;
        map->offset = 0;
        map->is_in_long_line = false;
    }
    uint64_t before = map->offset;
    for (size_t done = 1; done && map->total < MAX_TOTAL;) {
        long size = sys_read_at(fd, map->piece, sizeof map->piece, map->offset);
        done = size > 0 ? pass_on(map, (size_t)size, is_last, sink, context) : 0;
        map->offset += done;
        map->total += done;
    }
    map->is_stale &= map->offset == before;
    map->ending = hash_ending(map, fd);
    sys_close(fd);
}
