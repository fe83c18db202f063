// Reduces in six places, again and again, so that a large job has many pairs of waiter and cause.
#include <mpi.h>

int main(int argc, char **argv)
{
    int out = 0, in;
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 20000; round++) {
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_BOR, MPI_COMM_WORLD);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_BAND, MPI_COMM_WORLD);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_BXOR, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
