// Makes the calls that move data, one function for each shape, and notes what they moved.
#pragma once

#include "agent/mpi/call.h"

int transfers_point(struct mpi_call *call);
int transfers_persistent(struct mpi_call *call);
int transfers_probe(struct mpi_call *call);
int transfers_matched(struct mpi_call *call);
int transfers_start(struct mpi_call *call);
int transfers_collective(struct mpi_call *call);

// The item of a receive that was posted as `posted`, now that its status is known.
struct item transfers_received(struct item posted, const void *status);
