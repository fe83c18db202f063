/* MPI programs that start or end in unusual ways. Usage: mpi_hazards MODE */
#include <mpi.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int rank;

static void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work();
    for (int i = 0; i < 10; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void plain(void)
{
    start();
    MPI_Finalize();
}

static void unfinalised(void)
{
    start();
    usleep(200000); /* a launcher kills the others when the first has gone */
}

static void with_children(void)
{
    start();
    CHECK(system("/bin/true; /bin/true") == 0); /* NOLINT(cert-env33-c) */
    pid_t child = fork();
    if (!child)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    MPI_Finalize();
}

static void aborts(void)
{
    start();
    int never;
    if (rank == 0)
        MPI_Recv(&never, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(300000);
    MPI_Abort(MPI_COMM_WORLD, 7);
}

/* Both wait for a message that never comes, until they are killed. */
static void hangs(void)
{
    signal(SIGTERM, SIG_IGN);
    start();
    printf("pid %d\n", getpid());
    fflush(stdout);
    int never;
    MPI_Recv(&never, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void unreceived(void)
{
    start();
    for (int tag = 0; rank == 0 && tag < 4; tag++)
        MPI_Send(&tag, 1, MPI_INT, 1, tag, MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(&rank, 1, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

MODES(MODE(plain), MODE(unfinalised), MODE(with_children), MODE(aborts), MODE(hangs),
      MODE(unreceived))
