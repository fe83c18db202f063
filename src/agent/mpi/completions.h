// Makes the calls that end requests, and notes which they ended.
#pragma once

#include "agent/mpi/call.h"

// MPI_Wait, MPI_Test and their forms for several.
int completions_wait(struct mpi_call *call);
int completions_release(struct mpi_call *call);
