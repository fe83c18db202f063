/* Threads that block and are preempted in the way that the argument names. Each prints
 * "truth NAME SECONDS" for the time that its waiting functions were off the processor. */
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sonde.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
    CROWD = 4,
    MANY = 300,
    BRIEF_THREADS = 200
};

// A sleep's wall time also has the wait for a processor at its end.
#define TIMED(function, ...)                                                        \
    do {                                                                            \
        double start = wall_seconds() - cpu_seconds();                              \
        function(__VA_ARGS__);                                                      \
        printf("truth %s %f\n", #function, wall_seconds() - cpu_seconds() - start); \
    } while (0)

#define NAP(name)                        \
    NOINLINE void name(int microseconds) \
    {                                    \
        usleep(microseconds);            \
        KEEP_FRAME();                    \
    }
NAP(before)
NAP(between)
NAP(after)

NOINLINE void work(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        burn(10000);
}

static void run_threads(int count, void *(*routine)(void *))
{
    pthread_t threads[BRIEF_THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, routine, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *compete(void *unused)
{
    double start = wall_seconds();
    TIMED(work, 0.1);
    TIMED(between, 200000);
    printf("truth life_%d %f\n", gettid(), wall_seconds() - start);
    return unused;
}

static void crowd(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    run_threads(CROWD, compete);
}

// Most of these sleeps fall between two looks.
static void short_sleeps(void)
{
    for (int i = 0; i < 1000; i++) {
        TIMED(before, 100);
        work(0.0001);
        TIMED(after, 600);
    }
}

static void *nap_once(void *unused)
{
    TIMED(between, 500);
    return unused;
}

static void brief_threads(void)
{
    for (int i = 0; i < BRIEF_THREADS; i++)
        run_threads(1, nap_once);
}

NOINLINE void *hang(void *unused)
{
    int ends[2];
    char byte;
    return pipe(ends) || read(ends[0], &byte, 1) ? NULL : unused;
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void leave_hanging(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hang, NULL);
    TIMED(between, 300000);
}

static void die_among_sleepers(void)
{
    pthread_t thread;
    for (int i = 0; i < MANY; i++)
        pthread_create(&thread, NULL, sleep_on, NULL);
    usleep(300000);
    raise(SIGKILL);
}

static void many_processes(void)
{
    for (int i = 0; i < MANY / 2; i++) {
        if (fork() == 0) {
            between(600000);
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        ;
}

NOINLINE void leave_frames(int depth)
{
    if (depth)
        leave_frames(depth - 1);
    KEEP_FRAME();
}

// Frames of earlier calls lie in its variables and in what it allocates.
NOINLINE void grown_frame(int size)
{
    char unused[512];
    __asm__ volatile("" : : "r"(unused), "r"(alloca((size_t)size)));
    usleep(200000);
    KEEP_FRAME();
}

NOINLINE void call_indirectly(void (*volatile function)(int), int argument)
{
    function(argument);
    KEEP_FRAME();
}

NOINLINE void other_caller(void)
{
    call_indirectly(leave_frames, 100);
    KEEP_FRAME();
}

static void stale_frames(void)
{
    other_caller();
    TIMED(call_indirectly, grown_frame, 2000);
}

static void children(char *self)
{
    TIMED(before, 150000);
    fflush(stdout);
    if (fork() == 0) {
        TIMED(between, 150000);
        fflush(stdout);
        execl(self, self, "last", NULL);
    }
    wait(NULL);
}

static void pause_between(void)
{
    TIMED(before, 200000);
    sonde_pause();
    between(200000);
    sonde_resume();
    sonde_mark("end");
    TIMED(after, 200000);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    if (!strcmp(how, "crowd"))
        crowd();
    else if (!strcmp(how, "short"))
        short_sleeps();
    else if (!strcmp(how, "brief"))
        brief_threads();
    else if (!strcmp(how, "hang"))
        leave_hanging();
    else if (!strcmp(how, "forever"))
        hang(NULL);
    else if (!strcmp(how, "killed"))
        die_among_sleepers();
    else if (!strcmp(how, "processes"))
        many_processes();
    else if (!strcmp(how, "stale"))
        stale_frames();
    else if (!strcmp(how, "children"))
        children(argv[0]);
    else if (!strcmp(how, "pause"))
        pause_between();
    else if (!strcmp(how, "last") || (!strcmp(how, "secret") && !prctl(PR_SET_DUMPABLE, 0)))
        TIMED(after, 150000);
    return 0;
}
