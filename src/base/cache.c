#include "base/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/sys.h"
#include "base/text.h"
#include "base/vector.h"

#define SUFFIX ".sonde-cache"

enum {
    MAX_ENTRIES = 1000 // home directories have quotas of files too
};

struct entry {
    const char *name;
    uint64_t used, size;
};

static char *path_of(const struct cache *cache, struct cache_key key)
{
    SCOPED(text) path = {0};
    text_format(&path, "%s/", cache->directory);
    while (cursor_left(&key.subject))
        text_format(&path, "%02x", cursor_byte(&key.subject));
    text_format(&path, "-%016" PRIx64 SUFFIX, key.variant);
    return text_take(&path);
}

bool cache_load(const struct cache *cache, struct cache_key key, struct arena *arena,
                struct cursor *bytes)
{
    if (!cache->capacity)
        return false;
    SCOPED_FREE char *path = path_of(cache, key);
    SCOPED(mapped_file) file = {0};
    if (mapped_file_open(&file, path) || file.size < sizeof(uint64_t))
        return false;
    *bytes = cursor_over(arena_copy(arena, file.bytes, file.size), file.size);
    uint64_t checksum = cursor_unsigned(bytes, sizeof checksum);
    if (checksum != XXH3_64bits_withSeed(bytes->at, cursor_left(bytes), key.variant))
        return false;
    utimensat(AT_FDCWD, path, NULL, 0); // many file systems keep no time of access
    return true;
}

static int make_directories(const char *directory)
{
    SCOPED_FREE char *path = string_format("%s/", directory);
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        error = mkdir(path, S_IRWXU) && errno != EEXIST ? errno : 0;
        *slash = '/';
    }
    return error;
}

// Also what a process left behind that died while it wrote.
static bool is_entry(const char *name)
{
    return string_starts_with(name + strspn(name, "0123456789abcdef-"), SUFFIX);
}

static int latest_first(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)b)->used, ((const struct entry *)a)->used);
}

static void make_room(const struct cache *cache, uint64_t needed)
{
    DIR *directory = opendir(cache->directory);
    if (!directory)
        return;
    struct arena names = {0};
    VECTOR(struct entry) entries = {0};
    struct stat status;
    for (const struct dirent *found; (found = readdir(directory));)
        if (is_entry(found->d_name) &&
            !fstatat(dirfd(directory), found->d_name, &status, AT_SYMLINK_NOFOLLOW))
            *VECTOR_ADD(&entries) =
                (struct entry){arena_string(&names, found->d_name), sys_nanoseconds(status.st_mtim),
                               (uint64_t)status.st_size};
    VECTOR_SORT(&entries, latest_first);
    for (size_t i = 0; i < entries.count; i++)
        if ((needed += entries.items[i].size) > cache->capacity || i + 1 >= MAX_ENTRIES)
            unlinkat(dirfd(directory), entries.items[i].name, 0);
    VECTOR_FREE(&entries);
    arena_deinit(&names);
    closedir(directory);
}

static int write_entry(int fd, uint64_t checksum, const void *bytes, size_t size)
{
    FILE *stream = fdopen(fd, "w");
    if (!stream) {
        close(fd);
        return ENOMEM;
    }
    bool is_written =
        fwrite(&checksum, sizeof checksum, 1, stream) == 1 && fwrite(bytes, size, 1, stream) == 1;
    return fclose(stream) || !is_written ? errno : 0;
}

int cache_store(const struct cache *cache, struct cache_key key, const void *bytes, size_t size)
{
    if (!cache->capacity)
        return 0;
    uint64_t whole = sizeof(uint64_t) + size;
    make_room(cache, whole > cache->capacity ? 0 : whole);
    struct rlimit largest; // a write past this would end the process
    if (whole > cache->capacity || (!getrlimit(RLIMIT_FSIZE, &largest) && whole > largest.rlim_cur))
        return 0;
    int error = make_directories(cache->directory);
    if (error)
        return error;
    SCOPED_FREE char *path = path_of(cache, key);
    SCOPED_FREE char *unfinished = string_format("%s.XXXXXX", path);
    int fd = mkostemp(unfinished, O_CLOEXEC);
    if (fd < 0)
        return errno;
    error = write_entry(fd, XXH3_64bits_withSeed(bytes, size, key.variant), bytes, size);
    if (!error && rename(unfinished, path) && errno != ENOENT) // another process made room
        error = errno;
    if (error)
        unlink(unfinished);
    return error;
}
