// Takes the samples of `sonde clock`, as one rank of an MPI job.
#pragma once

#include "clock/fit.h"
#include "team/team.h"

// Rank 0 gets all samples, as that series.
void sampling_run(const struct team *team, size_t points, uint64_t delay, uint32_t series,
                  struct clock_pairs *pairs);
