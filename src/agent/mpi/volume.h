// How many bytes a call that has succeeded sends or, if it only receives, gets. No argument is read
// where the standard says that it is ignored.
#pragma once

#include "agent/mpi/call.h"

uint64_t volume_of_call(const struct mpi_call *call);
uint64_t volume_of_status(const void *status);
