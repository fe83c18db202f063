// A command that runs as the ranks of an MPI job. The library is loaded only here, so Sonde starts
// where there is none.
#pragma once

#include "base/codec.h"
#include "base/error.h"
#include "mpi/library.h"
#include "mpi/rank.h"

// With only a size of 1, it is a team of one that needs no MPI.
struct team {
    struct mpi_library library;
    int rank, size;
};

// `library` and `adapter` may be NULL.
struct error *team_join(struct team *team, struct rank rank, const char *library,
                        const char *adapter);
// Gives all ranks the first one's bytes.
void team_broadcast(const struct team *team, struct text *bytes);
// Brings all to the first rank, by a tree. `code` writes a rank's `value`, or reads that of the
// ranks right after those that it has, and joins it to its own.
void team_reduce(const struct team *team, void (*code)(struct codec *codec, void *value),
                 void *value, struct arena *arena);
void team_leave(const struct team *team);
