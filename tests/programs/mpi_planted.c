/* Each mode has one fault among two ranks, or with "repaired" does the same without it.
 * Usage: mpi_planted MODE [repaired] */
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include "queued.h"
#include "timed.h"

enum {
    ROUNDS = 10,
    LARGE = 1 << 20,
    WORDS = 600000
};

static char message[WORDS * sizeof(double)];
static int rank;

WHOLE void share(double seconds)
{
    burn_for(seconds);
}

static void pass(int size)
{
    if (rank == 0)
        MPI_Send(message, size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(message, size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

WHOLE void chatter(int pieces)
{
    for (int i = 0; i < pieces; i++) {
        int size = (int)sizeof message / pieces;
        MPI_Sendrecv_replace(message, size, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
}

/* Launchers cannot know that made-up hosts share their processors. */
static void take_own_processor(void)
{
    cpu_set_t allowed, own;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&own);
    for (int cpu = 0, turn = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && turn++ == rank)
            CPU_SET(cpu, &own);
    sched_setaffinity(0, sizeof own, &own);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *mode = argc > 1 ? argv[1] : "";
    int repaired = argc > 2;
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    take_own_processor();
    double queued = -queued_seconds(), all_queued;
    MPI_Barrier(MPI_COMM_WORLD);
    double began = wall_seconds();
    for (int round = 0; round < ROUNDS; round++) {
        if (strcmp(mode, "imbalance") == 0) {
            share(repaired ? 0.03 : rank ? 0.055 : 0.005);
            MPI_Barrier(MPI_COMM_WORLD);
        } else if (strcmp(mode, "slow_host") == 0) {
            share(!repaired && strcmp(host, "beta") == 0 ? 0.06 : 0.03);
            MPI_Barrier(MPI_COMM_WORLD);
        } else if (strcmp(mode, "tiny_messages") == 0) {
            chatter(repaired ? 1 : WORDS / ROUNDS);
            share(0.01);
        } else {
            int is_late = rank == (strcmp(mode, "late_receiver") == 0);
            share(is_late && !repaired ? 0.05 : 0.01);
            pass(LARGE);
        }
    }
    double wall = wall_seconds() - began;
    queued += queued_seconds();
    MPI_Reduce(&queued, &all_queued, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("truth wall %.4f\ntruth queued %.4f\n", wall, all_queued);
    return MPI_Finalize();
}
