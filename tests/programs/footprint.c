/* Prints its peak memory after a load that could make a profiler's grow.
 * Usage: footprint wander SECONDS | crowd THREADS | stream THREADS */
#include <pthread.h>

#include "check.h"

enum {
    DEPTH = 32
};

/* Each level goes through one of two calls, so nearly every sample has a new stack. */
NOINLINE static void wander(unsigned long way, int depth)
{
    if (!depth) {
        burn(2000);
    } else if (way % 2) {
        wander(way / 2, depth - 1);
        __asm__ volatile("# left"); /* keeps the two calls apart */
    } else {
        wander(way / 2, depth - 1);
        __asm__ volatile("# right");
    }
}

static pthread_barrier_t all_there;

static void *live_briefly(void *waits)
{
    burn(600000);
    if (waits)
        pthread_barrier_wait(&all_there);
    return NULL;
}

static void run_threads(unsigned count, int at_once)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&all_there, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        CHECK(pthread_create(&threads[i], NULL, live_briefly, at_once ? threads : NULL) == 0);
        if (!at_once)
            pthread_join(threads[i], NULL);
    }
    for (unsigned i = 0; at_once && i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    double amount = strtod(argv[2], NULL);
    if (strcmp(argv[1], "wander") != 0)
        run_threads((unsigned)amount, strcmp(argv[1], "crowd") == 0);
    else
        for (unsigned long way = 1; cpu_seconds() < amount;)
            for (int i = 0; i < 1000; i++)
                wander((way = way * 6364136223846793005 + 1442695040888963407) >> 16, DEPTH);
    print_peak_memory();
    return 0;
}
