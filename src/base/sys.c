#include "base/sys.h"

#include <errno.h>
#include <time.h>

#include "base/gate.h"

long sys_call_through_gate(long number, long a, long b, long c, long d, long e, long f)
{
    bool was_inside = gate_is_inside();
    if (!was_inside && !gate_enter())
        return -ENOSYS;
    long result = sys_call(number, a, b, c, d, e, f);
    if (!was_inside)
        gate_leave();
    return result;
}

static void *as_mapping(long result)
{
    return (unsigned long)result > -4096UL ? NULL : (void *)result;
}

void *sys_map(size_t size, int protection, int flags, int fd, uint64_t offset)
{
    return as_mapping(SYS(SYS_mmap, NULL, size, protection, flags, fd, offset));
}

void *sys_map_zeroed(size_t size)
{
    return sys_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                   0);
}

void *sys_grow_zeroed(void *old, size_t old_size, size_t size)
{
    if (!old)
        return sys_map_zeroed(size);
    return as_mapping(SYS(SYS_mremap, old, old_size, size, MREMAP_MAYMOVE));
}

void sys_unmap(void *memory, size_t size)
{
    if (memory)
        SYS(SYS_munmap, memory, size);
}

int sys_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        long written =
            SYS(SYS_pwrite64, fd, (const char *)bytes + done, size - done, offset + done);
        if (written > 0)
            done += (size_t)written;
        else if (written != -EINTR)
            return written ? (int)written : -ENOSPC;
    }
    return 0;
}

size_t sys_read_text(const char *path, char *buffer, size_t size)
{
    long length = 0;
    int fd = sys_open(path, O_RDONLY | O_NONBLOCK);
    if (fd >= 0) {
        length = SYS(SYS_read, fd, buffer, size - 1);
        sys_close(fd);
    }
    if (length < 0)
        length = 0;
    if (length && buffer[length - 1] == '\n')
        length--;
    buffer[length] = '\0';
    return (size_t)length;
}

uint64_t sys_limit(int resource)
{
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    SYS(SYS_prlimit64, 0, resource, NULL, limits);
    return limits[0];
}

uint64_t sys_clock(clockid_t clock)
{
    struct timespec now = {0};
    SYS(SYS_clock_gettime, clock, &now);
    return sys_nanoseconds(now);
}

void sys_sleep(uint64_t nanoseconds)
{
    struct timespec time = {(time_t)(nanoseconds / NS_PER_SECOND),
                            (long)(nanoseconds % NS_PER_SECOND)};
    // nanosleep would erase what the kernel knows of a sleep that a signal handler has interrupted.
    SYS(SYS_ppoll, NULL, 0, &time, NULL);
}

bool sys_page_is_readable(uint64_t address)
{
    // The kernel copies the set in before it looks at `how`, so a bad `how` makes this a pure
    // test that needs no descriptor and that seccomp filters allow.
    uint64_t page = address & -(uint64_t)SYS_PAGE_SIZE;
    return page && SYS(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -EINVAL;
}

bool sys_range_is_readable(uint64_t address, size_t size)
{
    if (address + size < address)
        return false;
    for (uint64_t at = address; at < address + size; at = (at | (SYS_PAGE_SIZE - 1)) + 1)
        if (!sys_page_is_readable(at))
            return false;
    return true;
}
