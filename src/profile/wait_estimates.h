// Estimates the waiting of a world without a trace: the part of each call's time in which the
// samples show a rank that it may have waited for outside MPI.
#pragma once

#include "profile/causes.h"

// `since` is NULL, or has for each thread the time up to which a trace has told.
void wait_estimates_add(struct causes *causes, uint32_t world, const int64_t *since);
