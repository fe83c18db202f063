// Makes the calls that move data, one function for each shape, and notes what they moved.
#pragma once

#include "agent/mpi/call.h"

// Before the call, where several threads may be in MPI at once.
void transfers_foresee(struct mpi_call *call, struct foresight *foresight);

int transfers_point(struct mpi_call *call);
int transfers_persistent(struct mpi_call *call);
int transfers_probe(struct mpi_call *call);
int transfers_matched(struct mpi_call *call);
int transfers_start(struct mpi_call *call);
int transfers_collective(struct mpi_call *call);
// Those that make a communicator or a window, and the fence of that, wait as collectives do.
int transfers_derive(struct mpi_call *call);
int transfers_fence(struct mpi_call *call);
// So does MPI_Finalize. Call this before it.
void transfers_note_finalize(struct mpi_call *call);

static inline uint64_t transfers_plus_one(int number)
{
    return number < 0 ? 0 : (uint64_t)number + 1;
}

// The item of a receive that was posted as `posted`, now that its status is known. That is asked
// only for what was left open, since the status of MPI_Isendrecv may be empty.
static inline struct item transfers_received(struct item posted, const void *status)
{
    const int *fields = status;
    posted.type = ITEM_RECEIVE;
    if (!posted.peer)
        posted.peer = transfers_plus_one(fields[mpi.abi.source_offset / sizeof(int)]);
    if (!posted.tag)
        posted.tag = transfers_plus_one(fields[mpi.abi.tag_offset / sizeof(int)]);
    return posted;
}
