#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"

struct error *output_file_open(const char *path, bool may_replace, FILE **stream)
{
    *stream = stdout;
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    // An empty file, a pipe or a device holds nothing to lose.
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (may_replace ? O_TRUNC : 0), 0666);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size) {
        close(fd);
        return error_failure("%s exists already; choose another name, or replace it with -O", path);
    }
    *stream = fd < 0 ? NULL : fdopen(fd, "w");
    return *stream
               ? NULL
               : error_failure("cannot write %s: %s; choose another place", path, strerror(errno));
}

struct error *output_file_close(FILE *stream, const char *path)
{
    return stream == stdout ? NULL : console_finish(stream, path);
}
