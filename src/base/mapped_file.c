#include "base/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int mapped_file_open(struct mapped_file *file, const char *path)
{
    *file = (struct mapped_file){0};
    struct stat status;
    if (stat(path, &status))
        return errno;
    if (!S_ISREG(status.st_mode))
        return EINVAL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    int failure = fstat(fd, &status) ? errno : 0;
    if (!failure && status.st_size) {
        size_t size = (size_t)status.st_size;
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
        if (bytes == MAP_FAILED)
            failure = errno;
        else
            *file = (struct mapped_file){.bytes = bytes, .size = size};
    }
    close(fd);
    return failure;
}

void mapped_file_drop(struct mapped_file *file)
{
    if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct mapped_file){0};
}
