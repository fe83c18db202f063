// Sums a profile's waits into rows, and finds for each the rank that caused the most of it and
// what that rank ran. Sites must have been named.
#pragma once

#include "profile/profile.h"

// A rank's part in a row, or a function's in that.
struct blame {
    uint32_t row, rank, function;
    uint64_t time, sampled;
    uint64_t longest; // that one thread waited
};

struct blamed_row {
    const struct wait *first;
    bool is_estimate;
    bool lacks_causes; // of some of its time, since those were pooled
    uint64_t count, time;
    const struct blame *rank, *function; // with the most, once settled; either may be NULL
};

// Zero is empty.
struct blames {
    struct map row_index, index;
    VECTOR(struct blamed_row) rows;
    VECTOR(struct blame) each;
};

// The two numbers name its row.
void blames_add(struct blames *blames, uint32_t kind, uint64_t key, const struct wait *wait);
// After those, for the profile's pooled ones.
void blames_add_pooled(struct blames *blames, uint32_t kind, uint64_t key, const struct wait *wait);
void blames_settle(struct blames *blames);
void blames_drop(struct blames *blames);

// Settled rows of each rank's waits in each MPI function, for the next two.
struct blames blames_by_call(const struct profile *profile);
// NONE if the waits were too brief to have a sample, and SITE_UNSAMPLED if the rank did not run.
uint32_t blames_cause(const struct profile *profile, const struct blames *by_call,
                      const struct blamed_row *row);
// Where the late rank was waiting in turn: the row at the end of that chain, or else NULL.
const struct blamed_row *blames_origin(const struct profile *profile, const struct blames *by_call,
                                       const struct blamed_row *row);
