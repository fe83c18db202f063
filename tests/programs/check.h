/* For programs that check that they were left unharmed, in one of several modes. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

#ifndef SIGSTKFLT /* on MIPS, Sonde takes this one instead */
#define SIGSTKFLT SIGVTALRM
#endif

#if defined(__x86_64__) || defined(__i386__)
#define BREAKPOINT() __asm__ volatile("int3")
#else /* their instruction would run again after the handler */
#define BREAKPOINT() raise(SIGTRAP)
#endif

#define CHECK(condition)                                                                       \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            fprintf(stderr, "%s:%d: %s is false (errno %d)\n", __FILE__, __LINE__, #condition, \
                    errno);                                                                    \
            exit(1);                                                                           \
        }                                                                                      \
    } while (0)

static inline __attribute__((always_inline)) void spend(double seconds)
{
    /* Reading the clock lets the scheduler switch between ticks, so it is read rarely. */
    for (double end = cpu_seconds() + seconds, left; (left = end - cpu_seconds()) > 0;)
        burn((long)(left * 1e8) + 1000);
}

/* On a shared processor a thread can run between the scheduler's ticks for long, and what follows
   its last tick has no sample from the timer. */
static inline __attribute__((always_inline)) void spend_until_a_tick(void)
{
    const clockid_t own_ticks = -4; /* the kernel's name for this thread's user and system time */
    for (double ticked = clock_seconds(own_ticks); clock_seconds(own_ticks) == ticked;)
        burn(50000);
}

/* Every mode calls this, so that a test can tell that the program was still measured. */
NOINLINE void work(void)
{
    double start = cpu_seconds();
    spend(0.15);
    spend_until_a_tick();
    printf("truth work %.4f\n", cpu_seconds() - start);
    fflush(stdout);
}

struct mode {
    const char *name;
    void (*run)(void);
};

static char *self;

#define MODE(function)      \
    {                       \
#function, function \
    }
#define MODES(...)                                                               \
    int main(int argc, char **argv)                                              \
    {                                                                            \
        const struct mode modes[] = {MODE(work), __VA_ARGS__};                   \
        self = argv[0];                                                          \
        for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) { \
            if (strcmp(argv[1], modes[i].name) == 0) {                           \
                modes[i].run();                                                  \
                return 0;                                                        \
            }                                                                    \
        }                                                                        \
        return 2;                                                                \
    }
