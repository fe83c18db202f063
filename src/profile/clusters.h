// Finds the sets of ranks that spend their time alike. A set is split where some function's time,
// or the total, has a gap that neither the samples' noise nor the spread on either side explains.
#pragma once

#include "profile/spread.h"

enum {
    CLUSTERS_MAX = 16
};

struct cluster {
    uint32_t count;
    uint32_t function;  // that sets it apart; NONE if it is the only one
    double own, others; // that function's mean weight in its ranks, and in the rest
    double total;       // a rank's mean weight
};

struct clusters {
    struct members ranks;
    uint32_t *of_rank;
    VECTOR(struct cluster) each;
};

// The sites must have their functions.
struct clusters clusters_find(const struct profile *profile, uint32_t metric);
void clusters_drop(struct clusters *clusters);
