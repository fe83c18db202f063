/* For programs whose truth is the CPU time of calls. */
#pragma once

#include <stdio.h>

#include "burn.h"

/* Keeps a function from being inlined, cloned, or merged with one that has the same code. */
#if __has_attribute(noipa)
#define WHOLE __attribute__((noipa))
#else
#define WHOLE NOINLINE
#endif

/* Reading the clock lets the scheduler switch between ticks, so it is read rarely. */
static inline __attribute__((always_inline)) void burn_for(double seconds)
{
    for (double end = cpu_seconds() + seconds, left; (left = end - cpu_seconds()) > 0;)
        burn((long)(left * 1e8) + 1000);
}

#define TIMED(name, call)                                       \
    do {                                                        \
        double began = cpu_seconds();                           \
        call;                                                   \
        printf("truth %s %.5f\n", name, cpu_seconds() - began); \
    } while (0)
