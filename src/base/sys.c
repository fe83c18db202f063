#include "base/sys.h"

#include <errno.h>
#include <signal.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/gate.h"

// A 32-bit program has other calls for what takes 64 bits, and passes that in two words.
#ifdef SYS_mmap2
#define PAIR(number) (uint32_t)(number), (uint32_t)((number) >> 32)
#define MAP_CALL SYS_mmap2
#define MAP_OFFSET(offset) ((offset) / 4096)
#define TRUNCATE_CALL SYS_truncate64
#else
#define PAIR(number) (number)
#define MAP_CALL SYS_mmap
#define MAP_OFFSET(offset) (offset)
#define TRUNCATE_CALL SYS_truncate
#endif
#ifdef SYS_PADS_PAIRS
#define ODD_PAIR(number) 0, PAIR(number)
#else
#define ODD_PAIR(number) PAIR(number)
#endif
#ifndef SYS_SIGNAL_WORDS
#define SYS_SIGNAL_WORDS 1
#endif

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
    return sys_failed(result) ? NULL : (void *)result;
}

void *sys_map(size_t size, int protection, int flags, int fd, uint64_t offset)
{
    return as_mapping(SYS(MAP_CALL, NULL, size, protection, flags, fd, MAP_OFFSET(offset)));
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
            SYS(SYS_pwrite64, fd, (const char *)bytes + done, size - done, ODD_PAIR(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written != -EINTR)
            return written ? (int)written : -ENOSPC;
    }
    return 0;
}

long sys_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return SYS(SYS_pread64, fd, buffer, size, ODD_PAIR(offset));
}

int sys_allocate(int fd, uint64_t offset, uint64_t size)
{
    return (int)SYS(SYS_fallocate, fd, 0, PAIR(offset), PAIR(size));
}

int sys_truncate(const char *path, uint64_t size)
{
    return (int)SYS(TRUNCATE_CALL, path, ODD_PAIR(size));
}

int sys_stat(int directory, const char *path, struct stat *status, int flags)
{
#if defined(SYS_newfstatat) && !defined(__mips__)
    return (int)SYS(SYS_newfstatat, directory, path, status, flags);
#else // the kernel's own structure is not libc's
    struct statx found = {0};
    int result = (int)SYS(SYS_statx, directory, path, flags, STATX_BASIC_STATS, &found);
    if (!result)
        *status = (struct stat){
            .st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
            .st_ino = found.stx_ino,
            .st_mode = found.stx_mode,
            .st_uid = found.stx_uid,
            .st_gid = found.stx_gid,
            .st_size = (off_t)found.stx_size,
            .st_mtim = {(time_t)found.stx_mtime.tv_sec, (long)found.stx_mtime.tv_nsec}};
    return result;
#endif
}

int sys_file_system(int fd, const char *path, uint64_t *type, uint64_t *free_bytes)
{
    struct statfs status = {0};
#ifdef SYS_mmap2
    long result = path ? SYS(SYS_statfs64, path, sizeof status, &status)
                       : SYS(SYS_fstatfs64, fd, sizeof status, &status);
#else
    long result = path ? SYS(SYS_statfs, path, &status) : SYS(SYS_fstatfs, fd, &status);
#endif
    *type = (unsigned long)status.f_type;
    *free_bytes = status.f_blocks ? status.f_bavail * (uint64_t)status.f_bsize : UINT64_MAX;
    return (int)result;
}

int sys_change_mask(int how, uint64_t mask, uint64_t *old)
{
    uint64_t wanted[SYS_SIGNAL_WORDS] = {mask}, had[SYS_SIGNAL_WORDS] = {0};
    bool spares_the_rest = SYS_SIGNAL_WORDS > 1 && how == SIG_SETMASK;
    long result =
        SYS(SYS_rt_sigprocmask, spares_the_rest ? SIG_BLOCK : how, wanted, had, sizeof had);
    wanted[0] = ~mask;
    if (spares_the_rest && wanted[0])
        SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, wanted, NULL, sizeof wanted);
    if (old)
        *old = had[0];
    return (int)result;
}

uint64_t sys_pending_signals(void)
{
    uint64_t pending[SYS_SIGNAL_WORDS] = {0};
    SYS(SYS_rt_sigpending, pending, sizeof pending);
    return pending[0];
}

uid_t sys_getuid(void)
{
#ifdef SYS_getuid32
    return (uid_t)SYS(SYS_getuid32);
#else
    return (uid_t)SYS(SYS_getuid);
#endif
}

gid_t sys_getgid(void)
{
#ifdef SYS_getgid32
    return (gid_t)SYS(SYS_getgid32);
#else
    return (gid_t)SYS(SYS_getgid);
#endif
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
    uint64_t page = address & -(uint64_t)SYS_LEAST_PAGE;
    return page && page == (uintptr_t)page &&
           SYS(SYS_rt_sigprocmask, -1, page, NULL, SYS_SIGNAL_WORDS * sizeof(uint64_t)) == -EINVAL;
}

bool sys_range_is_readable(uint64_t address, size_t size)
{
    if (address + size < address)
        return false;
    for (uint64_t at = address; at < address + size; at = (at | (SYS_LEAST_PAGE - 1)) + 1)
        if (!sys_page_is_readable(at))
            return false;
    return true;
}
