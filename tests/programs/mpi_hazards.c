/* MPI programs that start or end in unusual ways. Usage: mpi_hazards MODE */
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../include/sonde.h"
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

#define WORLD MPI_COMM_WORLD
#define TELL(tag) MPI_Send(&(int){0}, 1, MPI_INT, 1 - rank, tag, WORLD)
#define HEAR(tag) MPI_Recv(&(int){0}, 1, MPI_INT, 1 - rank, tag, WORLD, MPI_STATUS_IGNORE)

static MPI_Comm doomed_comm;
static MPI_Datatype doomed_type;

static void *free_both(void *unused)
{
    HEAR(1);
    MPI_Comm_free(&doomed_comm);
    MPI_Type_free(&doomed_type);
    TELL(2);
    return unused;
}

/* One thread frees the handles of a send that another is in. */
static void frees_meanwhile(void)
{
    int provided, numbers[6] = {0};
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_dup(WORLD, &doomed_comm);
    MPI_Type_vector(3, 1, 2, MPI_INT, &doomed_type);
    MPI_Type_commit(&doomed_type);
    if (rank == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, free_both, NULL) == 0);
        MPI_Ssend(numbers, 1, doomed_type, 1, 0, doomed_comm);
        pthread_join(thread, NULL);
    } else {
        MPI_Probe(0, 0, doomed_comm, MPI_STATUS_IGNORE);
        TELL(1);
        HEAR(2);
        MPI_Recv(numbers, 3, MPI_INT, 0, 0, doomed_comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&doomed_comm);
    }
    MPI_Finalize();
}

static int say_goodbye(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return TELL(0);
}

static void sends_in_finalize(void)
{
    start();
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
    if (rank == 0)
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    else
        HEAR(0);
    MPI_Finalize();
}

static jmp_buf recovery;

static void jump_out(MPI_Comm *comm, int *code, ...) /* NOLINT(readability-non-const-parameter) */
{
    (void)comm, (void)code;
    longjmp(recovery, 1);
}

NOINLINE void go_deeper(void)
{
    work();
    for (int i = 0; i < 10; i++)
        MPI_Barrier(WORLD);
    KEEP_FRAME();
}

static void jumps_out_of_a_call(void)
{
    MPI_Errhandler handler;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (!setjmp(recovery))
        MPI_Send(&rank, 1, MPI_INT, 99, 0, WORLD);
    go_deeper();
    MPI_Finalize();
}

/* The first message is too long, and the second is late. */
static void truncates(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        MPI_Send((int[2]){0}, 2, MPI_INT, 1, 0, WORLD);
        usleep(300000);
        TELL(0);
    } else {
        CHECK(HEAR(0) != MPI_SUCCESS);
        CHECK(HEAR(0) == MPI_SUCCESS);
    }
    MPI_Finalize();
}

static void with_a_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Bcast(&rank, 1, MPI_INT, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
}

static void start_at_once(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
}

static void lingers(void)
{
    start_at_once();
    if (rank == 1)
        work();
    MPI_Finalize();
}

static void gives_up(void)
{
    start_at_once();
    if (rank == 0)
        MPI_Barrier(WORLD);
    work();
    MPI_Abort(WORLD, 7);
}

NOINLINE void receive_last(void)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
    KEEP_FRAME();
}

/* Each of four ranks waits for the one before it. */
static void chain(void)
{
    start_at_once();
    if (rank == 0)
        work();
    else if (rank < 3)
        MPI_Recv(&(int){0}, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank < 3)
        MPI_Send(&rank, 1, MPI_INT, rank + 1, 0, WORLD);
    else
        receive_last();
    MPI_Finalize();
}

/* The sender resumes first. */
static void pauses(void)
{
    start_at_once();
    for (int round = 0; round < 6; round++) {
        MPI_Barrier(WORLD);
        usleep(rank ? 30000 : 10000);
        round % 2 ? sonde_pause() : sonde_resume();
        rank ? HEAR(0) : TELL(0);
    }
    sonde_resume();
    MPI_Finalize();
}

MODES(MODE(lingers), MODE(gives_up), MODE(chain), MODE(pauses), MODE(frees_meanwhile),
      MODE(sends_in_finalize), MODE(jumps_out_of_a_call), MODE(truncates), MODE(with_a_session),
      MODE(plain), MODE(unfinalised), MODE(with_children), MODE(aborts), MODE(hangs),
      MODE(unreceived))
