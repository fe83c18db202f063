/* Faults between two ranks, behind a program's own wrappers. Usage: mpi_everyday MODE */
#include <mpi.h>
#include <string.h>

#include "timed.h"

static double value;

WHOLE void put(void)
{
    MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    KEEP_FRAME();
}

WHOLE void get(void)
{
    MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    KEEP_FRAME();
}

WHOLE void total(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    KEEP_FRAME();
}

WHOLE void produce(void)
{
    burn_for(0.03);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *mode = argc > 1 ? argv[1] : "";
    for (int i = 0; strcmp(mode, "put") == 0 && i < 300000; i++)
        rank ? get() : put();
    for (int i = 0; strcmp(mode, "total") == 0 && i < 100000; i++)
        total();
    for (int i = 0; strcmp(mode, "produce") == 0 && i < 10; i++) {
        if (rank == 0)
            produce();
        rank ? get() : put();
    }
    for (int i = 0; strcmp(mode, "alone") == 0 && rank == 0 && i < 20; i++)
        produce();
    return MPI_Finalize();
}
