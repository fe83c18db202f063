#include "format/kept.h"

#include <errno.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fixed_text.h"
#include "base/sys.h"
#include "format/chunk.h"

#define UNFINISHED ".part"

enum {
    BUFFER_SIZE = 256 * 1024
};

struct source {
    const void *bytes; // or NULL, for a file
    int fd;
    uint64_t size;
    mode_t mode;
};

static struct fixed_text directory_of(const struct kept_module *module, char *path)
{
    struct fixed_text text = fixed_text_in(path, PATH_MAX);
    fixed_text_add(&text, module->experiment);
    fixed_text_add(&text, "/" EXPERIMENT_BINARIES "/");
    return text;
}

static struct fixed_text path_of(const struct kept_module *module, char *path)
{
    struct fixed_text text = directory_of(module, path);
    fixed_text_add_hex(&text, module->id->bytes, module->id->size);
    if (module->id->from_content && module->name) {
        fixed_text_add(&text, "-");
        fixed_text_add(&text, module->name);
    }
    if (module->suffix)
        fixed_text_add(&text, module->suffix);
    return text;
}

bool kept_path(const struct kept_module *module, char *path)
{
    return !path_of(module, path).overflowed;
}

static bool exists(const char *path)
{
    struct stat status;
    return sys_stat(AT_FDCWD, path, &status, 0) == 0;
}

bool kept_exists(const struct kept_module *module)
{
    char path[PATH_MAX];
    return kept_path(module, path) && exists(path);
}

// The program and the samples need the space more.
static bool has_room(int fd, uint64_t size)
{
    uint64_t type, free_bytes;
    sys_file_system(fd, NULL, &type, &free_bytes);
    return size <= free_bytes / 2;
}

static int copy_through_memory(int from, int to, uint64_t done, uint64_t size)
{
    void *buffer = sys_map_zeroed(BUFFER_SIZE);
    int error = buffer ? 0 : ENOMEM;
    while (!error && done < size) {
        long got = sys_read_at(from, buffer, MIN(BUFFER_SIZE, size - done), done);
        error = got > 0 ? -sys_write_at(to, buffer, (size_t)got, done) : EIO;
        done += (uint64_t)got;
    }
    sys_unmap(buffer, BUFFER_SIZE);
    return error;
}

static int fill(int fd, const struct source *source)
{
    if (!has_room(fd, source->size))
        return ENOSPC;
    if (source->bytes)
        return -sys_write_at(fd, source->bytes, source->size, 0);
    // This shares the blocks where the file system can, but fails between file systems.
    uint64_t read = 0, written = 0;
    while (written < source->size &&
           SYS(SYS_copy_file_range, source->fd, &read, fd, &written, source->size - written, 0) > 0)
        ;
    return written < source->size ? copy_through_memory(source->fd, fd, written, source->size) : 0;
}

static int add(const struct kept_module *module, const struct source *source)
{
    char path[PATH_MAX], unfinished[PATH_MAX];
    struct fixed_text text = path_of(module, unfinished);
    fixed_text_add(&text, UNFINISHED);
    if (text.overflowed)
        return ENAMETOOLONG;
    if (source->size > sys_limit(RLIMIT_FSIZE)) // the kernel would send SIGXFSZ
        return EFBIG;
    SYS(SYS_mkdirat, AT_FDCWD, directory_of(module, path).chars, 0777);
    if (exists(path_of(module, path).chars))
        return 0;
    // A private file's copy is private too.
    int fd = (int)SYS(SYS_openat, AT_FDCWD, unfinished,
                      O_WRONLY | O_CREAT | O_NOFOLLOW | SYS_OPEN_ALWAYS,
                      S_IRUSR | S_IWUSR | (source->mode & (S_IRGRP | S_IROTH)));
    if (fd < 0)
        return -fd;
    // Of many processes that start together one copies, and if it is killed a later one takes over.
    // Where there are no locks they all write, but the same bytes to the same places.
    int error = 0;
    if (SYS(SYS_flock, fd, LOCK_EX | LOCK_NB) != -EWOULDBLOCK) {
        bool is_needed = !exists(path);
        error = is_needed ? fill(fd, source) : 0;
        if (is_needed && !error)
            error = (int)-SYS(SYS_renameat, AT_FDCWD, unfinished, AT_FDCWD, path);
        if (error || !is_needed)
            SYS(SYS_unlinkat, AT_FDCWD, unfinished, 0);
    }
    sys_close(fd);
    return error;
}

int kept_add_bytes(const struct kept_module *module, const void *bytes, size_t size, mode_t mode)
{
    return add(module, &(struct source){.bytes = bytes, .size = size, .mode = mode});
}

int kept_add_file(const struct kept_module *module, int fd)
{
    struct stat status = {0};
    int error = -sys_stat(fd, "", &status, AT_EMPTY_PATH);
    if (error)
        return error;
    return add(module, &(struct source){
                           .fd = fd, .size = (uint64_t)status.st_size, .mode = status.st_mode});
}

bool kept_is_wanted(enum keep_policy policy, const char *path)
{
    static const char *const stable[] = {"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", NULL};
    for (const char *const *start = stable; policy == KEEP_CHANGING && *start; start++)
        if (strncmp(path, *start, strlen(*start)) == 0)
            return false;
    return policy != KEEP_NONE;
}

uint64_t kept_file_system_view(void)
{
    struct stat mounts = {0}, root = {0};
    sys_stat(AT_FDCWD, "/proc/thread-self/ns/mnt", &mounts, 0);
    sys_stat(AT_FDCWD, "/", &root, 0);
    uint64_t parts[] = {mounts.st_ino, root.st_dev, root.st_ino};
    return XXH64(parts, sizeof parts, 0);
}
