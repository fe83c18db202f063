/* Two ranks, of which the second is late in each of the ways that there are. They keep the times of
   their calls, and the first prints each wait by its definition. Usage: mpi_late MODE */
#include <mpi.h>
#include <unistd.h>

#include "check.h"

enum {
    ROUNDS = 25,
    LARGE = 1 << 20, /* too much to be sent before the receiver is there */
    TRIPS = 500000
};

static int rank;
static char buffer[LARGE];

#define DELAY(name)                   \
    NOINLINE void name(void)          \
    {                                 \
        spend(0.004);                 \
        __asm__ volatile("# " #name); \
    }
DELAY(before_send)
DELAY(before_receive)
DELAY(before_isend)
DELAY(before_irecv)
DELAY(before_probed)
DELAY(before_barrier)
DELAY(before_allreduce)
DELAY(before_iallreduce)
DELAY(before_bcast)
DELAY(before_reduce)
DELAY(before_second)
DELAY(before_split)
DELAY(before_fence)

NOINLINE void before_nap(void)
{
    usleep(10000);
    KEEP_FRAME();
}

#define PATTERN(name, early, late) \
    NOINLINE void name(void)       \
    {                              \
        MPI_Request request;       \
        (void)request;             \
        if (rank == 0) {           \
            early;                 \
        } else {                   \
            late;                  \
        }                          \
        KEEP_FRAME();              \
    }
#define WORLD MPI_COMM_WORLD
#define SEND(size) MPI_Send(buffer, size, MPI_CHAR, 1 - rank, 7, WORLD)
#define RECEIVE \
    MPI_Recv(buffer, LARGE, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE)
#define WAIT MPI_Wait(&request, MPI_STATUS_IGNORE)
#define BOTH(name, calls)    \
    NOINLINE void name(void) \
    {                        \
        MPI_Request request; \
        (void)request;       \
        calls;               \
        KEEP_FRAME();        \
    }

PATTERN(receives, RECEIVE, SEND(4096))
PATTERN(sends, SEND(LARGE), RECEIVE)
PATTERN(awaits_receive, MPI_Irecv(buffer, 8, MPI_CHAR, 1, 7, WORLD, &request); WAIT, SEND(8))
PATTERN(awaits_send, MPI_Issend(buffer, 8, MPI_CHAR, 1, 7, WORLD, &request); WAIT, RECEIVE)
PATTERN(probes, MPI_Probe(1, 7, WORLD, MPI_STATUS_IGNORE); RECEIVE, SEND(8))
BOTH(meets, MPI_Barrier(WORLD))
BOTH(combines, MPI_Allreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_MAX, WORLD))
BOTH(awaits_all, MPI_Iallreduce(MPI_IN_PLACE, buffer, 1, MPI_INT, MPI_MAX, WORLD, &request); WAIT)
BOTH(listens, MPI_Bcast(buffer, 8, MPI_CHAR, 1, WORLD))
BOTH(collects, MPI_Reduce(buffer, buffer + 8, 1, MPI_INT, MPI_MAX, 0, WORLD))
static MPI_Comm copy;
static MPI_Win window;
BOTH(splits, MPI_Comm_split(WORLD, 0, 0, &copy))
BOTH(fences, MPI_Win_fence(0, window))

/* The first message is sent in time, and goes to a receive that is completed last. */
NOINLINE void send_first(void)
{
    SEND(8);
    before_second();
    KEEP_FRAME();
}
PATTERN(overtakes, MPI_Irecv(buffer + 8, 8, MPI_CHAR, MPI_ANY_SOURCE, 7, WORLD, &request);
        MPI_Recv(buffer, 8, MPI_CHAR, 1, 7, WORLD, MPI_STATUS_IGNORE); WAIT, SEND(8))
PATTERN(polls, MPI_Irecv(buffer, 8, MPI_CHAR, 1, 7, WORLD, &request);
        for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE), SEND(8))

NOINLINE void play(const char *name, void (*delay)(void), void (*call)(void))
{
    double entered[ROUNDS], left[ROUNDS], waited = 0;
    double lag = wall_seconds() - cpu_seconds();
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 1)
            delay();
        entered[round] = wall_seconds();
        call();
        left[round] = wall_seconds();
    }
    printf("truth off_cpu %.6f\n", wall_seconds() - cpu_seconds() - lag);
    fflush(stdout);
    double both[2][ROUNDS];
    MPI_Allgather(entered, ROUNDS, MPI_DOUBLE, both, ROUNDS, MPI_DOUBLE, WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        double until = both[1][round] < left[round] ? both[1][round] : left[round];
        waited += until > entered[round] ? until - entered[round] : 0;
    }
    if (rank == 0)
        printf("truth %s %.6f\n", name, waited);
}

#define PLAY(call, delay) play(#call, delay, call)

static void patterns(void)
{
    PLAY(receives, before_send);
    PLAY(sends, before_receive);
    PLAY(awaits_receive, before_isend);
    PLAY(awaits_send, before_irecv);
    PLAY(probes, before_probed);
    PLAY(meets, before_barrier);
    PLAY(combines, before_allreduce);
    PLAY(awaits_all, before_iallreduce);
    PLAY(listens, before_bcast);
    PLAY(collects, before_reduce);
    PLAY(overtakes, send_first);
    PLAY(splits, before_split);
    void *memory;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    PLAY(fences, before_fence);
    MPI_Win_free(&window);
}

/* They work by turns, the second twice as long, so no network could make it faster. */
static void turns(void)
{
    double start = wall_seconds(), useful = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == 1)
            RECEIVE;
        double before = wall_seconds();
        spend(0.004 * (rank + 1));
        useful += wall_seconds() - before;
        SEND(8);
        if (rank == 0)
            RECEIVE;
    }
    MPI_Barrier(WORLD);
    printf("truth useful%d %.6f\ntruth run%d %.6f\n", rank, useful, rank, wall_seconds() - start);
}

/* The seconds that a word of memory takes there and back, without MPI. A virtual machine's host may
   move its processors apart at any time, which changes that severalfold. */
static double find_distance(_Atomic int *word)
{
    enum {
        TURNS = 20000
    };
    MPI_Barrier(WORLD);
    double start = wall_seconds();
    for (int turn = 0; turn < TURNS; turn++) {
        while (*word % 2 != rank)
            ;
        ++*word;
    }
    return (wall_seconds() - start) / TURNS;
}

/* Nothing but the smallest messages. */
static void bounce(int trips)
{
    double start = wall_seconds();
    for (int call = rank; call < 2 * trips + rank; call++) {
        if (call % 2)
            MPI_Recv(buffer, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(buffer, 1, MPI_DOUBLE, 1 - rank, 0, WORLD);
    }
    if (rank == 0)
        printf("truth calls %d\ntruth seconds %.6f\n", 4 * trips, wall_seconds() - start);
}

static void race(void)
{
    _Atomic int *word;
    MPI_Win_allocate_shared(rank ? 0 : sizeof *word, 1, MPI_INFO_NULL, WORLD, &word, &window);
    MPI_Win_shared_query(window, 0, &(MPI_Aint){0}, &(int){0}, &word);
    *word = 0;
    double before = find_distance(word);
    bounce(TRIPS);
    double after = find_distance(word);
    if (rank == 0)
        printf("truth distance %.9f\n", before > after ? before : after);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    CHECK(argc > 1);
    MPI_Barrier(WORLD);
    if (strcmp(argv[1], "patterns") == 0)
        patterns();
    else if (strcmp(argv[1], "sender") == 0)
        PLAY(receives, before_send);
    else if (strcmp(argv[1], "polls") == 0)
        PLAY(polls, before_send);
    else if (strcmp(argv[1], "nap") == 0)
        PLAY(receives, before_nap);
    else if (strcmp(argv[1], "turns") == 0)
        turns();
    else if (argc > 2)
        bounce((int)strtol(argv[2], NULL, 10));
    else
        race();
    MPI_Finalize();
    return 0;
}
