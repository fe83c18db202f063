/* Always has messages, requests and collective calls under way, for many short rounds.
   Usage: mpi_churn ROUNDS LAG, where a slow message takes LAG rounds, a multiple of 50 */
#include <mpi.h>
#include <stdlib.h>

static void compute(int rank, int round)
{
    for (volatile int i = 0; i < 300 * (1 + (rank + round) % 5); i++)
        ;
}

int main(int argc, char **argv)
{
    int rank, size, out = 0, in[3];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int rounds = (int)strtol(argv[1], NULL, 10), lag = (int)strtol(argv[2], NULL, 10);
    int next = (rank + 1) % size, last = (rank + size - 1) % size;
    for (int round = 0; round < rounds + lag; round++) {
        MPI_Request requests[3];
        if (round < rounds && round % 50 == 0)
            MPI_Send(&out, 1, MPI_INT, next, 7, MPI_COMM_WORLD);
        if (round >= lag && round % 50 == 0)
            MPI_Recv(in, 1, MPI_INT, last, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(&in[0], 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Iallreduce(&out, &in[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
        compute(rank, round);
        MPI_Issend(&out, 1, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[2]);
        MPI_Sendrecv(&out, 1, MPI_INT, next, 1, &in[2], 1, MPI_INT, last, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        if (round % 7 == 0)
            MPI_Bcast(&out, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
