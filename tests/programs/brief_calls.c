/* Calls so brief that most samples fall in their first and last instructions, and in stubs. Each
 * function has one caller. Usage: brief_calls SECONDS THREADS (1 or 2) */
#include <alloca.h>
#include <pthread.h>

#include "timed.h"

static volatile long sink;

WHOLE static long no_frame(long value)
{
    return value + 1;
}

WHOLE static long through_stub(long value)
{
    return labs(value) + sink;
}

WHOLE static long late_frame(long value)
{
    if (value & 1)
        return value;
    return no_frame(value) + value;
}

WHOLE static long large_frame(long value)
{
    volatile char array[70000];
    array[0] = (char)value;
    return late_frame(value) + array[0];
}

WHOLE static long growing_frame(long value)
{
    volatile char *room = alloca((size_t)(value & 63) + 8);
    room[0] = 1;
    return large_frame(value) + through_stub(value) + room[0];
}

/* Reading the CPU clock lets the scheduler switch between ticks, so it is read rarely. */
WHOLE static void *repeat(void *seconds)
{
    for (double end = cpu_seconds() + *(double *)seconds; cpu_seconds() < end;)
        for (double pause = wall_seconds() + 0.2; wall_seconds() < pause;)
            for (long i = 0; i < 20000; i++)
                sink = growing_frame(i);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    double seconds = strtod(argv[1], NULL);
    int has_second = strcmp(argv[2], "2") == 0;
    pthread_t thread;
    if (has_second && pthread_create(&thread, NULL, repeat, &seconds))
        return 1;
    repeat(&seconds);
    return has_second ? pthread_join(thread, NULL) : 0;
}
