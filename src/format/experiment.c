#include "format/experiment.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "base/text.h"
#include "format/chunk.h"

// 0 if there is no marker.
static unsigned long read_version(const char *directory)
{
    SCOPED_FREE char *path = string_format("%s/" EXPERIMENT_MARKER, directory);
    char text[128];
    sys_read_text(path, text, sizeof text);
    const char *found = strstr(text, EXPERIMENT_MARKER_TEXT); // past any byte order mark
    return found ? strtoul(found + strlen(EXPERIMENT_MARKER_TEXT), NULL, 10) : 0;
}

bool experiment_exists(const char *directory)
{
    return read_version(directory) != 0;
}

struct error *experiment_too_new(const char *directory, unsigned long version)
{
    return error_failure("%s has format version %lu, and this Sonde reads up to version %d; "
                         "use a newer Sonde",
                         directory, version, FORMAT_VERSION);
}

struct error *experiment_check(const char *directory)
{
    unsigned long version = read_version(directory);
    if (version)
        return version > FORMAT_VERSION ? experiment_too_new(directory, version) : NULL;
    SCOPED_FREE char *marker = string_format("%s/" EXPERIMENT_MARKER, directory);
    if (access(directory, F_OK) && errno != EACCES)
        return error_failure("%s does not exist; name a directory that 'sonde record' wrote",
                             directory);
    if (access(marker, R_OK) == 0)
        return error_failure("%s is not an experiment, or %s is damaged; it should read "
                             "'" EXPERIMENT_MARKER_TEXT "%d'",
                             directory, marker, FORMAT_VERSION);
    if (errno == EACCES)
        return error_failure("cannot read %s: %s; ask its owner for read access", directory,
                             strerror(errno));
    SCOPED_FREE char *log = string_format("%s/log.xml", directory);
    if (access(log, F_OK) == 0)
        return error_failure("%s is an experiment of gprofng's own, whose files Sonde does not "
                             "read; record again with 'sonde collect app PROGRAM'",
                             directory);
    return error_failure("%s is not an experiment; name a directory that 'sonde record' wrote",
                         directory);
}

int experiment_mark(const char *directory)
{
    SCOPED_FREE char *data = string_format("%s/" EXPERIMENT_DATA, directory);
    SCOPED_FREE char *marker = string_format("%s/" EXPERIMENT_MARKER, directory);
    SCOPED_FREE char *text = string_format(EXPERIMENT_MARKER_TEXT "%d\n", FORMAT_VERSION);
    if (mkdir(data, 0777))
        return errno;
    int fd = sys_open(marker, O_WRONLY | O_CREAT | O_EXCL);
    if (fd < 0)
        return -fd;
    int result = sys_write_at(fd, text, strlen(text), 0);
    sys_close(fd);
    return -result;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Returns 0 or an error number. glibc's fts would fail on 32-bit processors, at large offsets.
static int add_data_files(const char *path, struct file_list *files, struct file_list *directories)
{
    DIR *directory = opendir(path);
    if (!directory)
        return errno;
    for (const struct dirent *entry; (errno = 0, entry = readdir(directory));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *inner = string_format("%s/%s", path, entry->d_name);
        struct stat status;
        if (string_ends_with(inner, DATA_FILE_SUFFIX))
            *VECTOR_ADD(&files->paths) = inner;
        else if (entry->d_type == DT_DIR || (entry->d_type == DT_UNKNOWN &&
                                             lstat(inner, &status) == 0 && S_ISDIR(status.st_mode)))
            *VECTOR_ADD(&directories->paths) = inner;
        else
            free(inner);
    }
    int failure = errno;
    closedir(directory);
    return failure;
}

struct error *experiment_list_data(const char *directory, struct file_list *files)
{
    SCOPED_FREE char *data = string_format("%s/" EXPERIMENT_DATA, directory);
    SCOPED(file_list) directories = {0};
    int failure = add_data_files(data, files, &directories);
    for (size_t i = 0; !failure && i < directories.paths.count; i++)
        failure = add_data_files(directories.paths.items[i], files, &directories);
    VECTOR_SORT(&files->paths, by_path);
    if (failure)
        return error_failure("cannot read %s: %s; copy the whole experiment, with read access",
                             data, strerror(failure));
    return NULL;
}

char *experiment_find_newest(void)
{
    char *newest = NULL;
    uint64_t newest_time = 0;
    DIR *here = opendir(".");
    for (struct dirent *entry; here && (entry = readdir(here));) {
        if (entry->d_type == DT_REG || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        SCOPED_FREE char *marker = string_format("%s/" EXPERIMENT_MARKER, entry->d_name);
        struct stat status;
        if (stat(marker, &status))
            continue;
        uint64_t time = sys_nanoseconds(status.st_mtim);
        if (!newest || time > newest_time ||
            (time == newest_time && strverscmp(entry->d_name, newest) > 0)) {
            free(newest);
            newest = string_copy(entry->d_name);
            newest_time = time;
        }
    }
    if (here)
        closedir(here);
    return newest;
}

void file_list_drop(struct file_list *files)
{
    VECTOR_EACH(path, &files->paths)
        free(*path);
    VECTOR_FREE(&files->paths);
}

static int open_data(const char *directory)
{
    SCOPED_FREE char *data = string_format("%s/" EXPERIMENT_DATA, directory);
    return sys_open(data, O_RDONLY | O_DIRECTORY);
}

int experiment_hold_data(const char *directory)
{
    int fd = open_data(directory);
    flock(fd, LOCK_SH);
    return fd;
}

void experiment_await_data(const char *directory, uint64_t patience)
{
    int fd = open_data(directory);
    uint64_t deadline = sys_clock(CLOCK_MONOTONIC) + patience;
    while (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
           sys_clock(CLOCK_MONOTONIC) < deadline)
        sys_sleep(NS_PER_MS);
    sys_close(fd);
}
