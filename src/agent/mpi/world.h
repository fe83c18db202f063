// MPI_Init and MPI_Finalize: who this rank is, and how its clock stands to the others'.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Between the two, when the library may be asked about the arguments of a call.
extern _Atomic bool world_is_open;

// Both also serve a rank that is not recorded, since the others wait for it under --sync-clocks.
void world_open(void);
void world_close(void);
