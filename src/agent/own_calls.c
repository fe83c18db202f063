#include "agent/own_calls.h"

#include <sys/syscall.h>

// close_range is left out, since it is not used under any filter.
const struct own_call own_calls[] = {
    {SYS_clock_getres},
    {SYS_clock_gettime},
    {SYS_clock_nanosleep},
    {SYS_close},
    {SYS_exit},
    {SYS_faccessat},
    {SYS_fallocate},
    {SYS_futex},
    {SYS_getpid},
    {SYS_gettid},
    {SYS_munmap},
    {SYS_openat},
    {SYS_pread64},
    {SYS_pwrite64},
    {SYS_read},
    {SYS_restart_syscall},
    {SYS_rt_sigaction},
    {SYS_rt_sigpending},
    {SYS_rt_sigprocmask},
    {SYS_rt_sigqueueinfo},
    {SYS_rt_sigreturn},
    {SYS_rt_tgsigqueueinfo},
    {SYS_set_tid_address},
    {SYS_sigaltstack},
    {SYS_timer_delete},
    {SYS_timer_settime},

    {SYS_clone, .may_fail = true},
    {SYS_copy_file_range, .may_fail = true},
    {SYS_fcntl, .may_fail = true},
    {SYS_flock, .may_fail = true},
    {SYS_getppid, .may_fail = true},
    {SYS_getrusage, .may_fail = true},
    {SYS_getxattr, .may_fail = true},
    {SYS_sched_getaffinity, .may_fail = true},
    {SYS_kill, .may_fail = true},
    {SYS_lseek, .may_fail = true},
    {SYS_madvise, .may_fail = true},
    {SYS_mkdirat, .may_fail = true},
    {SYS_mprotect, .may_fail = true},
    {SYS_mremap, .may_fail = true},
    {SYS_msync, .may_fail = true},
    {SYS_ppoll, .may_fail = true},
    {SYS_prctl, .may_fail = true},
    {SYS_prlimit64, .may_fail = true},
    {SYS_readlinkat, .may_fail = true},
    {SYS_renameat, .may_fail = true},
    {SYS_tgkill, .may_fail = true},
    {SYS_timer_create, .may_fail = true},
    {SYS_uname, .may_fail = true},
    {SYS_unlinkat, .may_fail = true},

    // By libc, as it loads the decoder and tells the processor's number.
    {SYS_brk, .may_fail = true},
    {SYS_getcpu, .may_fail = true},
    {SYS_getrandom, .may_fail = true},
#ifdef SYS_readlink
    {SYS_readlink, .may_fail = true},
#endif

// These depend on the processor.
#ifdef SYS_getuid32
    {SYS_getgid32},
    {SYS_getuid32},
#else
    {SYS_getgid},
    {SYS_getuid},
#endif
#if defined(SYS_newfstatat) && !defined(__mips__)
    {SYS_newfstatat},
#else
    {SYS_statx},
#endif
#ifdef SYS_mmap2
    {SYS_fstatfs64, .may_fail = true},
    {SYS_mmap2, .may_fail = true},
    {SYS_statfs64, .may_fail = true},
    {SYS_truncate64, .may_fail = true},
#else
    {SYS_fstat, .may_fail = true},
    {SYS_fstatfs, .may_fail = true},
    {SYS_mmap, .may_fail = true},
    {SYS_statfs, .may_fail = true},
    {SYS_truncate, .may_fail = true},
#endif

    {SYS_perf_event_open, .for_perf = true},
    {SYS_ioctl, .may_fail = true, .for_perf = true},

    // To start the external sampler.
    {SYS_dup3, .for_perf = true},
    {SYS_pipe2, .may_fail = true, .for_perf = true},
    {SYS_setsid, .may_fail = true, .for_perf = true},
    {SYS_wait4, .for_perf = true},

    {SYS_shmat, .may_fail = true, .for_toggle = true},
    {SYS_shmctl, .may_fail = true, .for_toggle = true},
    {SYS_shmdt, .may_fail = true, .for_toggle = true},
    {-1},
};
