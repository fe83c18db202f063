/* Messages around a ring in every mode, with every way to complete them. With an argument,
   several threads send and receive at once. */
#include "mpi_tally.h"

enum {
    MANY = 300,
    THREADS = 3,
    EACH_THREAD = 40
};

static int next, previous;
static int out[64], in[64];

static void expect_from_previous(void)
{
    CHECK(in[0] == 100 + previous);
    in[0] = 0;
}

#define BLOCKING(name, count)                                                \
    CALL(Barrier, WORLD); /* a ready send needs the receive to be there */   \
    POST(next, 4L * (count), name, out, count, MPI_INT, next, count, WORLD); \
    CALL(Wait, &requests[(count)-1], NO_STATUS);                             \
    expect_from_previous()
#define IMMEDIATE(name, count)                                                                 \
    CALL(Barrier, WORLD);                                                                      \
    POST(next, 4L * (count), name, out, count, MPI_INT, next, count, WORLD, &requests[count]); \
    CALL(Waitall, 2, &requests[(count)-1], NO_STATUSES);                                       \
    expect_from_previous()
#define MODE_OF(form, name, count)                                                            \
    MOVE(4L * (count), Irecv, in, 64, MPI_INT, previous, count, WORLD, &requests[(count)-1]); \
    form(name, count)

static void modes(void)
{
    static char space[4096];
    MPI_Request requests[9];
    MPI_Buffer_attach(space, sizeof space);
    MODE_OF(BLOCKING, Send, 1);
    MODE_OF(BLOCKING, Bsend, 2);
    MODE_OF(BLOCKING, Ssend, 3);
    MODE_OF(BLOCKING, Rsend, 4);
    MODE_OF(IMMEDIATE, Isend, 5);
    MODE_OF(IMMEDIATE, Ibsend, 6);
    MODE_OF(IMMEDIATE, Issend, 7);
    MODE_OF(IMMEDIATE, Irsend, 8);
    void *detached;
    int detached_size;
    CALL(Buffer_detach, &detached, &detached_size);
    MPI_Status status;
    POST(next, 36, Sendrecv, out, 9, MPI_INT, next, 1, in, 64, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
         WORLD, &status);
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 1);
    in[0] = out[0];
    POST(next, 40, Sendrecv_replace, in, 10, MPI_INT, next, 2, previous, 2, WORLD, NO_STATUS);
    expect_from_previous();
}

static MPI_Request offer(int tag)
{
    MPI_Request request;
    POST(next, 12, Isend, out, 3, MPI_INT, next, tag, WORLD, &request);
    return request;
}

static void probes(void)
{
    MPI_Request sends[] = {offer(1), offer(2), offer(3), offer(4)}, request;
    MPI_Message message;
    CALL(Probe, MPI_ANY_SOURCE, 1, WORLD, NO_STATUS);
    MOVE(12, Recv, in, 64, MPI_INT, previous, 1, WORLD, NO_STATUS);
    for (int found = 0; !found;)
        CALL(Iprobe, previous, 2, WORLD, &found, NO_STATUS);
    MOVE(12, Recv, in, 64, MPI_INT, previous, 2, WORLD, NO_STATUS);
    CALL(Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, NO_STATUS);
    MOVE(12, Mrecv, in, 64, MPI_INT, &message, NO_STATUS);
    for (int found = 0; !found;)
        CALL(Improbe, previous, 4, WORLD, &found, &message, NO_STATUS);
    MOVE(12, Imrecv, in, 64, MPI_INT, &message, &request);
    CALL(Wait, &request, NO_STATUS);
    expect_from_previous();
    CALL(Waitall, 4, sends, NO_STATUSES);
}

/* Gives how many it has completed. */
static int complete(int way, int count, MPI_Request *requests)
{
    int flag = 1, index = 0, done = 1, indexes[2 * MANY];
    MPI_Status statuses[2 * MANY];
    switch (way) {
    case 0:
        CALL(Waitany, count, requests, &index, NO_STATUS);
        break;
    case 1:
        CALL(Testany, count, requests, &index, &flag, statuses);
        break;
    case 2:
        CALL(Waitsome, count, requests, &done, indexes, statuses);
        break;
    case 3:
        CALL(Testsome, count, requests, &done, indexes, NO_STATUSES);
        break;
    case 4:
        CALL(Testall, count, requests, &flag, NO_STATUSES);
        done = count;
        break;
    default:
        while (requests[index] == MPI_REQUEST_NULL)
            index++;
        CALL(Test, &requests[index], &flag, NO_STATUS);
    }
    return flag ? done : 0;
}

static void swap(int way, int count, int tag)
{
    MPI_Request requests[2 * MANY];
    int received[MANY];
    for (int i = 0; i < count; i++) {
        MOVE(4, Irecv, &received[i], 1, MPI_INT, i % 2 ? MPI_ANY_SOURCE : previous, tag, WORLD,
             &requests[i]);
        POST(next, 4, Isend, out, 1, MPI_INT, next, tag, WORLD, &requests[count + i]);
    }
    for (int left = 2 * count; left;)
        left -= complete(way, 2 * count, requests);
    for (int i = 0; i < count; i++)
        CHECK(received[i] == 100 + previous);
}

static void persistent(void)
{
    MPI_Request requests[2];
    CALL(Recv_init, in, 64, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &requests[0]);
    CALL(Ssend_init, out, 6, MPI_INT, next, 5, WORLD, &requests[1]);
    CALL(Waitall, 2, requests, NO_STATUSES); /* neither is active */
    for (int round = 0; round < 3; round++) {
        MOVE(48, Startall, 2, requests);
        tally_message(next, 24);
        CALL(Waitall, 2, requests, NO_STATUSES);
        MOVE(24, Start, &requests[0]);
        POST(next, 24, Start, &requests[1]);
        CALL(Wait, &requests[1], NO_STATUS);
        CALL(Wait, &requests[0], NO_STATUS);
        expect_from_previous();
    }
    CALL(Request_free, &requests[0]);
    CALL(Request_free, &requests[1]);
}

static void partitioned(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    CALL(Precv_init, in, 2, 3, MPI_INT, previous, 8, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(Psend_init, out, 2, 3, MPI_INT, next, 8, WORLD, MPI_INFO_NULL, &requests[1]);
    MOVE(48, Startall, 2, requests);
    tally_message(next, 24);
    CALL(Pready_range, 0, 1, requests[1]);
    CALL(Waitall, 2, requests, NO_STATUSES);
    expect_from_previous();
    CALL(Request_free, &requests[0]);
    CALL(Request_free, &requests[1]);
    POST(next, 8, Sendrecv_c, out, 2, MPI_INT, next, 9, in, 2, MPI_INT, previous, 9, WORLD,
         NO_STATUS);
#endif
}

static void given_up(void)
{
    MPI_Request request;
    MPI_Status status;
    int is_cancelled;
    CALL(Irecv, in, 64, MPI_INT, previous, 6, WORLD, &request);
    CALL(Cancel, &request);
    CALL(Wait, &request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    CHECK(is_cancelled);
    CALL(Barrier, WORLD);
    request = offer(6);
    CALL(Request_free, &request);
    MOVE(12, Recv, in, 64, MPI_INT, previous, 6, WORLD, NO_STATUS);
}

static void nobody(void)
{
    MPI_Request requests[3] = {MPI_REQUEST_NULL};
    MPI_Message message;
    CALL(Send, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALL(Recv, in, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_STATUS);
    CALL(Isend, out, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL(Irecv, in, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    CALL(Waitall, 3, requests, NO_STATUSES);
    CALL(Waitall, 0, requests, NO_STATUSES);
    CALL(Mprobe, MPI_PROC_NULL, 0, WORLD, &message, NO_STATUS);
    CALL(Mrecv, in, 8, MPI_INT, &message, NO_STATUS);
    CALL(Sendrecv, out, 8, MPI_INT, MPI_PROC_NULL, 0, in, 8, MPI_INT, MPI_PROC_NULL, 0, WORLD,
         NO_STATUS);
    POST(rank, 0, Sendrecv, NULL, 0, MPI_INT, rank, 0, NULL, 0, MPI_INT, rank, 0, WORLD, NO_STATUS);
}

static void refused(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_INT, size + 7, 0, WORLD) != MPI_SUCCESS);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS);
    tally("count", "MPI_Send", 2);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void *converse(void *tag)
{
    for (int round = 0; round < 3; round++)
        swap(3, EACH_THREAD, (int)(long)tag);
    return NULL;
}

static void threads(void)
{
    pthread_t each[THREADS];
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&each[i], NULL, converse, (void *)(i % 2)) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(each[i], NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    begin(argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    out[0] = 100 + rank;
    if (argc > 1) {
        threads();
    } else {
        modes();
        probes();
        for (int way = 0; way < 6; way++)
            swap(way, way == 2 ? MANY : 3, 10 + way);
        persistent();
        partitioned();
        given_up();
        nobody();
        refused();
    }
    finish();
    return 0;
}
