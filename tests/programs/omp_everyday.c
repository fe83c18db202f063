/* OpenMP's faults where their place is not plain. A comment "here: MODE" marks the line that a
 * finding should name. Usage: omp_everyday MODE, with two threads */
#include <omp.h>
#include <string.h>

#include "timed.h"

static volatile long sink;

WHOLE void helper(double seconds)
{
    burn_for(seconds);
}

WHOLE void prepare(void)
{
    helper(0.04); // here: serial
    KEEP_FRAME();
}

static void serial(void)
{
    for (int step = 0; step < 5; step++) {
        prepare();
#pragma omp parallel
        helper(0.01);
    }
}

WHOLE void uneven(void)
{
    burn_for(omp_get_thread_num() ? 0.04 : 0.002);
}

WHOLE void guarded(void)
{
    burn_for(0.03);
}

WHOLE void both(void)
{
#pragma omp parallel
    for (int step = 0; step < 4; step++) {
        uneven();
#pragma omp barrier
#pragma omp critical
        guarded();
#pragma omp barrier
    }
}

WHOLE void chunks(void)
{
    for (double end = cpu_seconds() + 0.15; cpu_seconds() < end;) {
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < 200000; i++)
            KEEP_FRAME();
    }
}

WHOLE long tasks(int n)
{
    long a = 1, b = 1;
    if (n < 2)
        return n;
#pragma omp task shared(a)
    a = tasks(n - 1);
#pragma omp task shared(b)
    b = tasks(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "serial") == 0)
        serial();
    if (strcmp(mode, "both") == 0)
        both();
    if (strcmp(mode, "chunks") == 0)
        chunks();
    if (strcmp(mode, "tasks") == 0) {
#pragma omp parallel
#pragma omp single
        sink = tasks(27);
    }
}
