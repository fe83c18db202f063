// The times behind `efficiency`, in nanoseconds. docs/openmp.md and docs/mpi.md define the factors.
#pragma once

#include "profile/profile.h"

// All but the first two are summed over threads.
struct team_times {
    double wall, in_teams;
    double capacity; // of the teams: each one's threads for as long as it ran
    double work, at_barriers;
    double threads; // the teams' mean size for all of the wall time
};

// Each is summed over worlds. Useful time is that outside MPI.
struct rank_times {
    double run, mean_useful, most_useful;
    double ideal; // 0 if it is not known
};

struct rank_use {
    struct team_times teams;
    struct rank_times times; // of which the mean is its own
};

struct utilisation {
    struct team_times teams;
    struct rank_times ranks;
    struct map index;
    VECTOR(struct rank_use) each;
};

struct utilisation utilisation_find(const struct profile *profile);
const struct rank_use *utilisation_of_rank(const struct utilisation *all, uint32_t rank);
void utilisation_drop(struct utilisation *all);
