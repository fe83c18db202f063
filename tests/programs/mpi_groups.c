/* Four ranks use collectives, communicators, windows and a file. Wherever the standard ignores an
   argument, it is null. */
#include "mpi_tally.h"

#define NO_TYPE MPI_DATATYPE_NULL

static int out[64], in[64];
static const int counts[] = {1, 2, 3, 4}, places[] = {0, 4, 8, 12}, offsets[] = {0, 16, 32, 48};

/* Its blocking form, and then the other. */
#define BOTH(bytes, name, immediate, ...)              \
    do {                                               \
        MPI_Request request;                           \
        MOVE(bytes, name, __VA_ARGS__);                \
        MOVE(bytes, immediate, __VA_ARGS__, &request); \
        CALL(Wait, &request, NO_STATUS);               \
    } while (0)

static void rooted(void)
{
    long own = 4L * counts[rank];
    BOTH(12, Bcast, Ibcast, in, 3, MPI_INT, 1, WORLD);
    BOTH(8, Reduce, Ireduce, rank == 2 ? MPI_IN_PLACE : out, rank == 2 ? in : NULL, 2, MPI_INT,
         MPI_MAX, 2, WORLD);
    if (rank == 3) {
        BOTH(8, Gather, Igather, MPI_IN_PLACE, 0, NO_TYPE, in, 2, MPI_INT, 3, WORLD);
        BOTH(own, Gatherv, Igatherv, MPI_IN_PLACE, 0, NO_TYPE, in, counts, places, MPI_INT, 3,
             WORLD);
        CHECK(in[0] == 100 && in[4] == 101 && in[8] == 102);
        BOTH(32, Scatter, Iscatter, out, 2, MPI_INT, MPI_IN_PLACE, 0, NO_TYPE, 3, WORLD);
        BOTH(40, Scatterv, Iscatterv, out, counts, places, MPI_INT, MPI_IN_PLACE, 0, NO_TYPE, 3,
             WORLD);
    } else {
        BOTH(8, Gather, Igather, out, 2, MPI_INT, NULL, 77, NO_TYPE, 3, WORLD);
        BOTH(own, Gatherv, Igatherv, out, counts[rank], MPI_INT, NULL, NULL, NULL, NO_TYPE, 3,
             WORLD);
        BOTH(8, Scatter, Iscatter, NULL, 77, NO_TYPE, in, 2, MPI_INT, 3, WORLD);
        BOTH(own, Scatterv, Iscatterv, NULL, NULL, NULL, NO_TYPE, in, counts[rank], MPI_INT, 3,
             WORLD);
        CHECK(in[0] == 103);
    }
}

static void among_all(void)
{
    const int twos[] = {2, 2, 2, 2};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    BOTH(0, Barrier, Ibarrier, WORLD);
    BOTH(20, Allreduce, Iallreduce, out, in, 5, MPI_INT, MPI_SUM, WORLD);
    CHECK(in[0] == 406);
    BOTH(8, Allgather, Iallgather, MPI_IN_PLACE, 0, NO_TYPE, in, 2, MPI_INT, WORLD);
    BOTH(4L * counts[rank], Allgatherv, Iallgatherv, MPI_IN_PLACE, 0, NO_TYPE, in, counts, places,
         MPI_INT, WORLD);
    BOTH(48, Alltoall, Ialltoall, out, 3, MPI_INT, in, 3, MPI_INT, WORLD);
    MOVE(32, Alltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, twos, places, MPI_INT, WORLD);
    BOTH(32, Alltoallw, Ialltoallw, out, twos, offsets, types, in, twos, offsets, types, WORLD);
    CHECK(in[12] == 103);
    BOTH(40, Reduce_scatter, Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    BOTH(32, Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    BOTH(4, Scan, Iscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    BOTH(4, Exscan, Iexscan, out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

/* Sends to a rank of `comm`, which tells its rank in the world by doing the same. */
static void greet(MPI_Comm comm, int partner)
{
    int in_world;
    MOVE(4, Sendrecv, &rank, 1, MPI_INT, partner, 0, &in_world, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm,
         NO_STATUS);
    tally_message(in_world, 4);
}

static void greet_and_free(MPI_Comm comm)
{
    int own;
    MPI_Comm_rank(comm, &own);
    greet(comm, own ^ 1);
    CALL(Barrier, comm);
    CALL(Comm_free, &comm);
}

static void between_groups(MPI_Comm half)
{
    MPI_Comm both, merged;
    int own;
    MPI_Comm_rank(half, &own);
    CALL(Intercomm_create, half, 0, WORLD, rank % 2 ? 2 : 3, 9, &both);
    greet(both, 1 - own);
    int root = rank % 2 ? 1 : own == 1 ? MPI_ROOT : MPI_PROC_NULL;
    MOVE(root == MPI_PROC_NULL ? 0 : 12, Bcast, in, 3, MPI_INT, root, both);
    MOVE(root == MPI_PROC_NULL ? 0
         : root == MPI_ROOT    ? 16
                               : 8,
         Gather, out, 2, MPI_INT, in, 2, MPI_INT, root, both);
    CALL(Intercomm_merge, both, rank % 2, &merged);
    greet_and_free(merged);
    CALL(Comm_free, &both);
}

static void communicators(void)
{
    MPI_Comm comm, copy;
    MPI_Request request;
    MPI_Group world, pair;
    CALL(Comm_split, WORLD, rank % 2, -rank, &comm);
    between_groups(comm);
    CALL(Comm_idup, comm, &copy, &request);
    CALL(Wait, &request, NO_STATUS);
    greet_and_free(copy);
    greet_and_free(comm);
    CALL(Comm_split, WORLD, 0, rank * 3 % 4, &comm); /* it may get the freed one's handle */
    greet_and_free(comm);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){3, 0}, &pair);
    CALL(Comm_create, WORLD, pair, &comm);
    for (int round = 0; comm != MPI_COMM_NULL && round < 2; round++) {
        CALL(Comm_create_group, WORLD, pair, 1, &copy);
        greet_and_free(copy);
    }
    if (comm != MPI_COMM_NULL)
        greet_and_free(comm);
    CALL(Cart_create, WORLD, 1, (int[]){4}, (int[]){1}, 1, &comm);
    BOTH(24, Neighbor_alltoall, Ineighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, comm);
    greet_and_free(comm);
    greet(MPI_COMM_SELF, 0);
}

static void windows(void)
{
    MPI_Win window;
    int *own, next = (rank + 1) % size;
    CALL(Win_allocate, 64, 4, MPI_INFO_NULL, WORLD, &own, &window);
    CALL(Win_fence, 0, window);
    MOVE(12, Put, out, 3, MPI_INT, next, 0, 3, MPI_INT, window);
    CALL(Win_fence, 0, window);
    MOVE(8, Get, in, 2, MPI_INT, next, 0, 2, MPI_INT, window);
    CALL(Win_fence, MPI_MODE_NOSUCCEED, window);
    CHECK(in[0] == out[0]);
    CALL(Win_lock, MPI_LOCK_SHARED, next, 0, window);
    MOVE(4, Accumulate, out, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_SUM, window);
    MOVE(4, Get_accumulate, NULL, 0, NO_TYPE, in, 1, MPI_INT, next, 0, 1, MPI_INT, MPI_NO_OP,
         window);
    CALL(Win_unlock, next, window);
    CHECK(in[0] == 2 * out[0]);
    CALL(Win_free, &window);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    CALL(File_open, WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
         MPI_INFO_NULL, &file);
    MOVE(16, File_write_at_all, file, 16L * rank, out, 4, MPI_INT, NO_STATUS);
    CALL(File_sync, file);
    CALL(Barrier, WORLD);
    MOVE(8, File_iread_at, file, 16, in, 2, MPI_INT, &request);
    CALL(Wait, &request, NO_STATUS);
    CHECK(in[0] == 101);
    CALL(File_close, &file);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    CHECK(size == 4);
    for (int i = 0; i < 64; i++)
        out[i] = 100 + rank;
    rooted();
    among_all();
    communicators();
    windows();
    files();
    finish();
    return 0;
}
