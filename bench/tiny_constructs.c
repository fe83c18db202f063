/* Prints the nanoseconds that each of OpenMP's constructs takes when it does nothing. */
#include <omp.h>
#include <stdio.h>

static volatile int sink;

static void regions(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp parallel
        (void)sink;
    }
}

static void barriers(int count)
{
#pragma omp parallel
    for (int i = 0; i < count; i++) {
#pragma omp barrier
    }
}

/* In a team of one, so that the runtime's queue is not what is measured. */
static void tasks(int count)
{
#pragma omp parallel num_threads(1)
    for (int i = 0; i < count; i++) {
#pragma omp task
        (void)sink;
    }
}

static void criticals(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp critical
        (void)sink;
    }
}

static void measure(const char *name, void (*run)(int count), int count)
{
    run(count / 10);
    double start = omp_get_wtime();
    run(count);
    printf("truth %s %.2f\n", name, (omp_get_wtime() - start) * 1e9 / count);
}

int main(void)
{
    measure("region", regions, 200000);
    measure("barrier", barriers, 500000);
    measure("task", tasks, 2000000);
    measure("critical", criticals, 4000000);
    return 0;
}
