// Threads multiply their rows of a matrix by a vector. Thread N does so for N times as long.
// Usage: matrix_vector [SECONDS [SECONDS_OF_FILLING]]
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if __has_attribute(noipa)
#define WHOLE __attribute__((noipa))
#else
#define WHOLE __attribute__((noinline))
#endif

enum {
    SIDE = 300,
    WORKERS = 2
};

static double matrix[SIDE][SIDE], vector[SIDE], product[SIDE];

struct worker {
    pthread_t thread;
    int first, end;
    double wanted, spent; // seconds
};

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

WHOLE static void multiply_rows(int first, int end)
{
    for (int row = first; row < end; row++) {
        double sum = 0;
        for (int column = 0; column < SIDE; column++)
            sum += matrix[row][column] * vector[column]; // the hot line
        product[row] = sum;
    }
}

WHOLE static void *drive(void *argument)
{
    struct worker *worker = argument;
    double start = cpu_time();
    while ((worker->spent = cpu_time() - start) < worker->wanted)
        for (int i = 0; i < 20; i++)
            multiply_rows(worker->first, worker->end);
    return NULL;
}

WHOLE static double fill(double seconds)
{
    double start = cpu_time();
    do
        for (int i = 0; i < 20 * SIDE * SIDE; i++)
            matrix[i / SIDE % SIDE][i % SIDE] = vector[i % SIDE] = 1.0 / (i + 1);
    while (cpu_time() - start < seconds);
    return cpu_time() - start;
}

int main(int count, char **arguments)
{
    double unit = count > 1 ? strtod(arguments[1], NULL) : 0.2;
    printf("truth fill %f\n", fill(count > 2 ? strtod(arguments[2], NULL) : unit / 2));
    struct worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){
            .first = i * SIDE / WORKERS, .end = (i + 1) * SIDE / WORKERS, .wanted = (i + 1) * unit};
        pthread_create(&workers[i].thread, NULL, drive, &workers[i]);
    }
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        printf("truth worker%d %f\n", i + 1, workers[i].spent);
    }
    return product[0] < 0;
}
