// Charges the waiting of other threads to what a sampled thread is doing. Signal-safe.
#pragma once

#include "agent/sync/member.h"

// The nanoseconds of waiting that a sample of `weight` nanoseconds of CPU time stands for.
uint64_t blame_sample(struct member *member, uint64_t weight);
