// Wrapping libc's functions.
#pragma once

#include <dlfcn.h>
#include <mqueue.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "agent/newer_libc.h"
#include "base/sys.h"

#define EXPORT __attribute__((visibility("default")))

// The functions whose next definition the wrappers call.
// clang-format off
#define INTERPOSED(X) \
    X(_exit) X(dlclose) X(epoll_pwait) X(execve) X(execvpe) X(fexecve) X(posix_spawn) \
    X(posix_spawnp) X(ppoll) X(pselect) X(pthread_create) X(pthread_sigmask) X(sigaction) \
    X(siginterrupt) X(signal) X(sigsuspend) X(sigtimedwait) X(thrd_create) \
    X(__ppoll_chk) X(epoll_pwait2) X(popen) X(system) X(_Fork) X(prctl) X(syscall) \
    X(__sigsetjmp) X(siglongjmp) X(__longjmp_chk) X(getcontext) X(setcontext) X(swapcontext) \
    X(mq_notify) X(timer_create) X(setuid) X(setreuid) X(setresuid) X(dlopen) \
    X(pthread_setname_np) X(raise)
// clang-format on

enum interposed {
#define X(name) INTERPOSED_##name,
    INTERPOSED(X)
#undef X
    INTERPOSED_COUNT
};

// Looks them all up, so that no wrapper has to in a signal handler or after a vfork.
void interpose_resolve(void);
// Works before that too: a wrapper may be called before the agent starts.
void *interpose_next(enum interposed which);
// NULL before it has been looked up.
void *interpose_next_if_known(enum interposed which);

#define REAL(name) ((__typeof__(name) *)interpose_next(INTERPOSED_##name))

// Exports a wrapper of this file under another of libc's names for the same function.
#if __has_attribute(copy)
#define ATTRIBUTES_OF(function) __attribute__((copy(function)))
#else
#define ATTRIBUTES_OF(function)
#endif
#define ALSO_NAMED(wrapper, name)                                                 \
    EXPORT ATTRIBUTES_OF(wrapper) __typeof__(wrapper) alias_##name __asm__(#name) \
        __attribute__((alias(#wrapper)))
