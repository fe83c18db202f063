// Lets an agent that was built against an old glibc wrap the functions of a newer one. Those
// wrappers have the newer symbol version, and not as their default. So they serve the programs that
// were linked against the function, and no program that probes for it finds it where libc has none.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

// The versions are declared in sync/versions.map.
#if defined(AGENT_INTERCEPTS) && __has_attribute(symver)
#define WRAPS_GLIBC(minor) 1
#define VERSION_OF(name, minor) symver(#name "@GLIBC_2." #minor)
#define ONLY_AS(name, ...) __asm__("wrapper_" #name) __attribute__((__VA_ARGS__))

#if !__GLIBC_PREREQ(2, 30)
#define CLOCKED(name, type)                                                \
    int name(type *lock, clockid_t clock, const struct timespec *deadline) \
        ONLY_AS(name, VERSION_OF(name, 30), VERSION_OF(name, 34))
CLOCKED(pthread_mutex_clocklock, pthread_mutex_t);
CLOCKED(pthread_rwlock_clockrdlock, pthread_rwlock_t);
CLOCKED(pthread_rwlock_clockwrlock, pthread_rwlock_t);
#undef CLOCKED
#endif

#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void) ONLY_AS(_Fork, VERSION_OF(_Fork, 34));
#endif

#if !__GLIBC_PREREQ(2, 35)
int epoll_pwait2(int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                 const sigset_t *set) ONLY_AS(epoll_pwait2, VERSION_OF(epoll_pwait2, 35));
#endif

#else
#define WRAPS_GLIBC(minor) __GLIBC_PREREQ(2, minor)
#endif
