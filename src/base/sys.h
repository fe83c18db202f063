// System calls for code that runs inside the measured program. Unlike libc's wrappers they leave
// errno alone, are no cancellation points and cannot be interposed. Signal-safe.
// A failure gives the negated error number.
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <time.h>

#if defined(__x86_64__) && defined(__LP64__)
#include "base/sys_x86_64.h"
#elif defined(__aarch64__)
#include "base/sys_aarch64.h"
#elif defined(__i386__)
#include "base/sys_i386.h"
#elif defined(__arm__)
#include "base/sys_arm.h"
#elif defined(__mips__)
#include "base/sys_mips.h"
#elif defined(__powerpc64__)
#include "base/sys_ppc64.h"
#else
#error "Sonde has no port to this processor"
#endif
#ifndef __x86_64__
#include "base/sys_portable.h"
#endif

enum {
    SYS_LEAST_PAGE = 4096 // on any processor
};

#define NS_PER_SECOND UINT64_C(1000000000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_US UINT64_C(1000)

// Static thread-local storage: the dynamic kind is allocated on first use, by malloc.
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

static inline uint64_t sys_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

// Gives -ENOSYS once the gate is closed. A call on the program's behalf takes `sys_call` instead.
long sys_call_through_gate(long number, long a, long b, long c, long d, long e, long f);

#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
    sys_call_through_gate(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
// SYS(SYS_read, fd, buffer, size)
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

// The kernel of a 32-bit program refuses large files unless it is told, as libc would.
#define SYS_OPEN_ALWAYS (O_CLOEXEC | O_NOCTTY | O_LARGEFILE)

static inline int sys_open(const char *path, int flags)
{
    return (int)SYS(SYS_openat, AT_FDCWD, path, flags | SYS_OPEN_ALWAYS, 0666);
}

static inline void sys_close(int fd)
{
    SYS(SYS_close, fd);
}

static inline pid_t sys_getpid(void)
{
    return (pid_t)SYS(SYS_getpid);
}

static inline pid_t sys_gettid(void)
{
    return (pid_t)SYS(SYS_gettid);
}

// NULL on failure, for all three.
void *sys_map(size_t size, int protection, int flags, int fd, uint64_t offset);
void *sys_map_zeroed(size_t size);
// Grows zeroed memory, keeping its contents. `old` may be NULL.
void *sys_grow_zeroed(void *old, size_t old_size, size_t size);
// Accepts NULL.
void sys_unmap(void *memory, size_t size);

// Gives the number of bytes.
long sys_read_at(int fd, void *buffer, size_t size, uint64_t offset);
// These return 0 or the negated error number.
int sys_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
int sys_allocate(int fd, uint64_t offset, uint64_t size);
int sys_truncate(const char *path, uint64_t size);
// As fstatat. It fills in at least the identity, the mode, the owners, the size and `st_mtim`.
int sys_stat(int directory, const char *path, struct stat *status, int flags);
// Of the file system that holds `path`, or `fd` if that is NULL.
int sys_file_system(int fd, const char *path, uint64_t *type, uint64_t *free_bytes);
// For the first 64 signals, which are all but on MIPS. `old` may be NULL.
int sys_change_mask(int how, uint64_t mask, uint64_t *old);
uint64_t sys_pending_signals(void);
uid_t sys_getuid(void);
gid_t sys_getgid(void);
// Reads a small file as a string, without its final newline. Empty if it cannot be read.
size_t sys_read_text(const char *path, char *buffer, size_t size);
// The soft limit.
uint64_t sys_limit(int resource);
// Nanoseconds; 0 if the clock cannot be read.
uint64_t sys_clock(clockid_t clock);
void sys_sleep(uint64_t nanoseconds);
// Whether reading the page that holds `address` would succeed.
bool sys_page_is_readable(uint64_t address);
bool sys_range_is_readable(uint64_t address, size_t size);

// In the child of a fork, where SYS_LACKS_WIDE_ATOMICS.
void sys_reset_wide_atomics(void);
