#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>

enum {
    MAX_WORKERS = 256
};

struct work {
    _Atomic size_t next;
    size_t count;
    void (*job)(void *, size_t);
    void *context;
};

static void *run_jobs(void *argument)
{
    struct work *work = argument;
    for (size_t index; (index = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->job(work->context, index);
    return NULL;
}

static size_t chosen_width;

void parallel_set_width(size_t width)
{
    chosen_width = MIN(width, MAX_WORKERS);
}

size_t parallel_width(void)
{
    if (chosen_width)
        return chosen_width;
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed)
               ? 1
               : MIN((size_t)CPU_COUNT(&allowed), MAX_WORKERS);
}

void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context)
{
    struct work work = {.count = count, .job = job, .context = context};
    size_t wanted = parallel_width();
    pthread_t workers[MAX_WORKERS];
    size_t started = 0;
    // The caller works too, so a thread that cannot start only costs time.
    while (started + 1 < wanted && started + 1 < count &&
           pthread_create(&workers[started], NULL, run_jobs, &work) == 0)
        started++;
    run_jobs(&work);
    while (started)
        pthread_join(workers[--started], NULL);
}
