#include "base/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sys.h"

enum {
    MOST_COPIED = 256 << 10,
    EVICTION_STEP = 2 << 20
};

// A file can shrink under its mapping: a running program trims its data, a build rewrites a binary.
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t page = (uintptr_t)info->si_addr & -(uintptr_t)sys_page_size();
    if (info->si_code == BUS_ADRERR &&
        mmap((void *)page, sys_page_size(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

static void guard_against_shrinking(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static int copy(struct mapped_file *file, int fd, size_t size)
{
    *file = (struct mapped_file){memory_resize(NULL, size, 1), .is_copy = true};
    for (ssize_t more;
         file->size < size && (more = read(fd, file->bytes + file->size, size - file->size));) {
        if (more < 0 && errno != EINTR)
            return errno;
        file->size += (size_t)MAX(more, 0);
    }
    return 0;
}

static int open_file(struct mapped_file *file, const char *path, size_t most_copied)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_against_shrinking);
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
    if (!failure && status.st_size && (size_t)status.st_size <= most_copied) {
        failure = copy(file, fd, (size_t)status.st_size);
    } else if (!failure && status.st_size) {
        size_t size = (size_t)status.st_size;
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, fd, 0);
        if (bytes == MAP_FAILED)
            failure = errno;
        else
            *file = (struct mapped_file){.bytes = bytes, .size = size, .is_on_disk = true};
    }
    close(fd);
    return failure;
}

int mapped_file_open(struct mapped_file *file, const char *path)
{
    return open_file(file, path, 0);
}

int mapped_file_load(struct mapped_file *file, const char *path)
{
    return open_file(file, path, MOST_COPIED);
}

void mapped_file_fetch_only(const struct mapped_file *file, size_t start, size_t end)
{
    start &= -sys_page_size();
    if (!file->is_on_disk || start >= MIN(end, file->size))
        return;
    madvise(file->bytes, file->size, MADV_RANDOM);
    madvise(file->bytes + start, MIN(end, file->size) - start, MADV_WILLNEED);
}

void mapped_file_pass(const struct mapped_file *file, size_t *evicted, size_t position)
{
    position = MIN(position, file->size) & -(size_t)EVICTION_STEP;
    if (position > *evicted)
        mapped_file_evict(file, *evicted, position - *evicted);
    *evicted = position;
}

void mapped_file_evict(const struct mapped_file *file, size_t offset, size_t size)
{
    if (!file->is_on_disk || offset > file->size || size > file->size - offset)
        return;
    size_t start = roundup(offset, sys_page_size()), end = (offset + size) & -sys_page_size();
    if (start < end)
        madvise(file->bytes + start, end - start, MADV_DONTNEED);
}

size_t mapped_file_resident(void)
{
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    bool was_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    char *at = text;
    size_t pages = 0;
    for (int field = 0; was_read && field < 3; field++)
        pages = strtoul(at, &at, 10);
    return pages * sys_page_size();
}

void mapped_file_drop(struct mapped_file *file)
{
    if (file->is_copy)
        free(file->bytes);
    else if (file->bytes)
        munmap(file->bytes, file->size);
    *file = (struct mapped_file){0};
}
