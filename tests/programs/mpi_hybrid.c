/* Two ranks with two threads each. The second rank has twice the work, and so has each second
   thread. */
#include <mpi.h>
#include <omp.h>

#include "check.h"

NOINLINE void relax(int rank)
{
#pragma omp parallel num_threads(2)
    spend(0.004 * (rank + 1) * (omp_get_thread_num() + 1));
    KEEP_FRAME();
}

int main(void)
{
    int rank, provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double useful = 0;
    for (int step = 0; step < 20; step++) {
        double before = wall_seconds();
        relax(rank);
        useful += wall_seconds() - before;
        int other;
        MPI_Sendrecv(&step, 1, MPI_INT, 1 - rank, 0, &other, 1, MPI_INT, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    printf("truth useful%d %.6f\n", rank, useful);
    MPI_Finalize();
    return 0;
}
