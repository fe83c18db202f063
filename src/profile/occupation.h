// What a run cost: the processors that it held, times the time that it took. What they did not
// spend on work is charged to the call paths that only some of them ran.
#pragma once

#include "profile/spread.h"

struct occupation {
    uint64_t workers;
    double time, cost;    // nanoseconds
    double unexplained;   // the part of the cost that is on no path
    double *self, *total; // by function
};

// Ranks, or threads that were busy at the same time.
uint64_t occupation_count_workers(const struct profile *profile);
// Between MPI_Init and MPI_Finalize, with what ranks do outside them if that is much; or else the
// wall time.
double occupation_time(const struct profile *profile);
// The sites must have their functions.
struct occupation occupation_find(const struct profile *profile);
void occupation_drop(struct occupation *occupation);
