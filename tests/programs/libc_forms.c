/* Checks that wrappers lead to the forms of libc's functions that it was linked against, and add
   none. It builds for any glibc from 2.28 on. Usage: libc_forms MODE */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "check.h"

/* The form before glibc 2.15 hands such a file to the shell. */
static void spawns_no_program(void)
{
    int fd = open("no_program", O_WRONLY | O_CREAT | O_TRUNC, 0755);
    CHECK(fd >= 0 && write(fd, "exit\n", 5) == 5 && close(fd) == 0);
    char *arguments[] = {"./no_program", NULL};
    pid_t child;
    CHECK(posix_spawn(&child, *arguments, NULL, NULL, arguments, environ) == ENOEXEC);
    CHECK(posix_spawnp(&child, *arguments, NULL, NULL, arguments, environ) == ENOEXEC);
    work();
}

/* The form before glibc 2.3.3 has another timer_t. */
static void sets_a_timer(void)
{
    timer_t timer;
    memset(&timer, 0x55, sizeof timer);
    struct itimerspec time = {.it_value.tv_sec = 1000};
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    CHECK(timer_settime(timer, 0, &time, NULL) == 0 && timer_delete(timer) == 0);
    work();
}

static void probes_for_functions(void)
{
    CHECK(dlerror() == NULL);
    void *threads = dlopen("libpthread.so.0", RTLD_LAZY); /* which leads on to libc */
    CHECK(threads);
    const char *names[] = {"_Fork", "epoll_pwait2", "pthread_mutex_clocklock"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        CHECK(!dlsym(RTLD_DEFAULT, names[i]) == !dlsym(threads, names[i]));
    work();
}

MODES(MODE(spawns_no_program), MODE(sets_a_timer), MODE(probes_for_functions))
