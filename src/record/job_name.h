// How a rank knows its job.
#pragma once

#include "mpi/rank.h"

// A text that all ranks of this job arrive at, which the caller frees. If an earlier job may have
// had it too, `*began` is the real time at which this rank's launcher started, and else 0.
char *job_name_find(struct rank rank, uint64_t *began);
