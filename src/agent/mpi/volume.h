// How many bytes a valid call sends or, if it only receives, gets. No argument is read
// where the standard says that it is ignored.
#pragma once

#include "agent/mpi/call.h"

uint64_t volume_of_call(const struct mpi_call *call);
uint64_t volume_of_opaque_status(const void *status);

static inline uint64_t volume_of_status(const void *status)
{
    const uint32_t *fields = status;
    if (mpi.abi.status_layout == STATUS_OF_OPEN_MPI)
        return ((const uint64_t *)status)[2];
    if (mpi.abi.status_layout == STATUS_OF_MPICH) // a bit between the halves tells of cancelling
        return fields[0] | (uint64_t)(fields[1] >> 1) << 32;
    return volume_of_opaque_status(status);
}
