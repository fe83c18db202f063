/* Threads that all bear one name. Usage: crowd together|reusing COUNT SECONDS.
 * With "reusing" they run in turn under one thread ID, which needs a PID namespace of its own,
 * and each works longer than the one before. Prints "truth threadN CPU_SECONDS". */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "timed.h"

enum {
    MAX_THREADS = 64,
    REUSED_ID = 5000
};

struct worker {
    pthread_t thread;
    double seconds, spent;
    pid_t tid;
};

NOINLINE void toil(double seconds)
{
    burn_for(seconds);
}

static void *run(void *argument)
{
    struct worker *worker = argument;
    pthread_setname_np(pthread_self(), "worker");
    worker->tid = gettid();
    toil(worker->seconds);
    worker->spent = cpu_seconds();
    return NULL;
}

static void *run_if_reused(void *argument)
{
    return gettid() == REUSED_ID ? run(argument) : NULL;
}

/* The ID is free only a moment after the join, and a profiler's own thread may take it first. */
static void run_under_reused_id(struct worker *worker)
{
    for (int attempt = 0; !worker->tid && attempt < 100; attempt++) {
        FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
        if (!last || fprintf(last, "%d", REUSED_ID - 1) < 0 || fclose(last))
            exit(3);
        pthread_create(&worker->thread, NULL, run_if_reused, worker);
        pthread_join(worker->thread, NULL);
        usleep(1000);
    }
}

int main(int argc, char **argv)
{
    static struct worker workers[MAX_THREADS];
    long count = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    int reusing = strcmp(argv[1], "reusing") == 0;
    if (reusing && getpid() != 1 && getppid() != 1) /* the namespace is not its own */
        return 2;
    for (int i = 0; i < count; i++) {
        workers[i].seconds = strtod(argv[3], NULL) * (reusing ? i + 1 : 1);
        if (reusing)
            run_under_reused_id(&workers[i]);
        else
            pthread_create(&workers[i].thread, NULL, run, &workers[i]);
    }
    for (int i = 0; i < count; i++) {
        if (!reusing)
            pthread_join(workers[i].thread, NULL);
        printf("truth thread%d %.5f\n", i, workers[i].spent);
    }
    return 0;
}
