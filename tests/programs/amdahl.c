/* A serial section and a parallel one, on WORKERS threads, or on ranks if it is built with -DRANKS.
   Usage: amdahl omp|posix|ranks WORKERS. With a third argument the parallel work grows with them.
   With -DSLEEPS the serial section sleeps, and with -DPREPARES each rank works before MPI_Init. */
#include <pthread.h>
#include <unistd.h>
#ifdef RANKS
#include <mpi.h>
#endif

#include "check.h"

static double share;

NOINLINE void serial_section(void)
{
    double start = wall_seconds();
#ifdef SLEEPS
    usleep(200000);
#else
    spend(0.2);
#endif
    printf("truth serial %.6f\n", wall_seconds() - start);
}

NOINLINE void *parallel_section(void *unused)
{
    spend(share);
    return unused;
}

NOINLINE void preparation(void)
{
    spend(0.4);
}

static void on_threads(int workers)
{
    pthread_t threads[8];
    CHECK(workers <= 8);
    for (int i = 0; i < workers; i++)
        CHECK(pthread_create(&threads[i], NULL, parallel_section, NULL) == 0);
    for (int i = 0; i < workers; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    int workers = (int)strtol(argv[2], NULL, 10), rank = 0;
    share = argc > 3 ? 0.25 : 0.5 / workers;
#ifdef PREPARES
    preparation();
#endif
#ifdef RANKS
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    double start = wall_seconds();
    if (rank == 0)
        serial_section();
#ifdef RANKS
    MPI_Barrier(MPI_COMM_WORLD);
    workers = 1;
#endif
    if (strcmp(argv[1], "posix") == 0) {
        on_threads(workers);
    } else {
#pragma omp parallel num_threads(workers)
        parallel_section(NULL);
    }
#ifdef RANKS
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    if (rank == 0)
        printf("truth wall %.6f\n", wall_seconds() - start);
#ifdef RANKS
    MPI_Finalize();
#endif
    return 0;
}
