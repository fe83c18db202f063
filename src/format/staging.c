#include "format/staging.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fixed_text.h"

enum {
    COPY_SIZE = 1 << 20
};

static struct fixed_text data_directory(char *path, const char *stage)
{
    struct fixed_text text = fixed_text_in(path, PATH_MAX);
    fixed_text_add(&text, stage);
    fixed_text_add(&text, "/" EXPERIMENT_DATA);
    return text;
}

// An image cannot move its file before an exec, which may fail. The last one finds them by this.
static bool name_image(char *path, const char *stage, uint64_t start_ticks, uint64_t image)
{
    struct fixed_text text = data_directory(path, stage);
    const uint64_t numbers[] = {(uint64_t)sys_getpid(), start_ticks, image};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        fixed_text_add(&text, i ? "-" : "/");
        fixed_text_add_number(&text, numbers[i]);
    }
    fixed_text_add(&text, DATA_FILE_SUFFIX);
    return SYS(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

static void make_directories(const char *stage)
{
    char path[PATH_MAX];
    data_directory(path, stage);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        SYS(SYS_mkdirat, AT_FDCWD, path, 0777);
        *slash = '/';
    }
    SYS(SYS_mkdirat, AT_FDCWD, path, 0777);
}

bool staging_create(struct data_file *file, const char *stage, uint64_t start_ticks)
{
    if (data_file_create(file, stage, data_file_mode_for(stage))) {
        make_directories(stage);
        if (data_file_create(file, stage, data_file_mode_for(stage)))
            return false;
    }
    char path[PATH_MAX];
    for (uint64_t image = 0; name_image(path, stage, start_ticks, image);)
        image++;
    if (SYS(SYS_renameat, AT_FDCWD, file->path, AT_FDCWD, path) == 0)
        memcpy(file->path, path, strlen(path) + 1);
    return true;
}

static int copy(const char *from, const char *to)
{
    int source = sys_open(from, O_RDONLY), target = sys_open(to, O_WRONLY);
    char *buffer = sys_map_zeroed(COPY_SIZE);
    long result = source < 0 ? source : target < 0 ? target : buffer ? 0 : -ENOMEM;
    uint64_t limit = sys_limit(RLIMIT_FSIZE);
    for (uint64_t done = 0; !result;) {
        long size = sys_read_at(source, buffer, COPY_SIZE, done);
        if (!size)
            break;
        result = size < 0                        ? size
                 : done + (uint64_t)size > limit ? -EFBIG
                                                 : sys_write_at(target, buffer, (size_t)size, done);
        done += (uint64_t)size;
    }
    sys_unmap(buffer, COPY_SIZE);
    sys_close(source);
    long closing = SYS(SYS_close, target); // where a network file system tells of a full disk
    return (int)-(result ? result : closing);
}

int staging_deliver(const char *path, const char *experiment, uint32_t rank)
{
    struct data_file target;
    int error = data_file_create_for_rank(&target, experiment, WRITE_BUFFERED, rank);
    if (error || SYS(SYS_renameat, AT_FDCWD, path, AT_FDCWD, target.path) == 0)
        return error;
    error = copy(path, target.path);
    SYS(SYS_unlinkat, AT_FDCWD, error ? target.path : path, 0);
    return error;
}

void staging_remove(const char *stage)
{
    char path[PATH_MAX];
    data_directory(path, stage);
    if (SYS(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR) == 0)
        SYS(SYS_unlinkat, AT_FDCWD, stage, AT_REMOVEDIR);
}

void staging_deliver_own(const char *stage, uint64_t start_ticks, const char *experiment,
                         uint32_t rank)
{
    char path[PATH_MAX];
    for (uint64_t image = 0; name_image(path, stage, start_ticks, image); image++)
        staging_deliver(path, experiment, rank);
    staging_remove(stage);
}
