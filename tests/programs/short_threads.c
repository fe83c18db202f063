/* Threads that end before one sampling period has passed, of two kinds.
 * Usage: short_threads COUNT MICROSECONDS. Prints "truth FUNCTION CPU_SECONDS". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static double duration;

static inline __attribute__((always_inline)) void spend(double seconds, double *total)
{
    double start = cpu_seconds(), now;
    do
        burn(5000);
    while ((now = cpu_seconds()) < start + seconds);
    *total += now - start;
}

NOINLINE void first_half(double *total)
{
    spend(duration / 2, total);
}
NOINLINE void second_half(double *total)
{
    spend(duration / 2, total);
}
NOINLINE void other_work(double *total)
{
    spend(duration / 2, total);
}

static double totals[3];

static void *two_phases(void *unused)
{
    first_half(&totals[0]);
    second_half(&totals[1]);
    return unused;
}

static void *one_phase(void *unused)
{
    other_work(&totals[2]);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    unsigned seed = 1;
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--) {
        /* Up to a fifth longer, or the rounds could run in step with the scheduler's tick. */
        duration = strtod(argv[2], NULL) * 1e-6 * (1 + 0.2 * rand_r(&seed) / RAND_MAX);
        pthread_t threads[2];
        pthread_create(&threads[0], NULL, two_phases, NULL);
        pthread_create(&threads[1], NULL, one_phase, NULL);
        pthread_join(threads[0], NULL);
        pthread_join(threads[1], NULL);
    }
    printf("truth first_half %.4f\ntruth second_half %.4f\ntruth other_work %.4f\n", totals[0],
           totals[1], totals[2]);
    return 0;
}
