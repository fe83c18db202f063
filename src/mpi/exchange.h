// Measures the differences between the clocks of a job. One rank speaks for each clock, and those
// form a binomial tree, so that it takes a logarithmic number of rounds. Nothing here allocates.
#pragma once

#include "format/mpi.h"
#include "mpi/library.h"

enum {
    EXCHANGE_POINTS = 32,
    EXCHANGE_WINDOW = 5
};

struct exchange {
    const struct mpi_library *library;
    uint64_t clock; // this rank's key
    uint64_t (*now)(void);
    uint64_t delay;    // nanoseconds between points
    uint64_t patience; // after this long a few points are enough; 0 to take all
    // `exchange_open` sets these.
    handle speakers;
    int speaker, speaker_count; // both are 0 in a rank that speaks for no clock
};

// All ranks of the world call each of these. One whose clock nobody will ask about is not `wanted`.
void exchange_open(struct exchange *exchange, bool is_wanted);
// Returns how many of the `most` points this rank has taken, against the clock `*other`.
size_t exchange_run(const struct exchange *exchange, struct clock_point *points, size_t most,
                    uint64_t *other);
void exchange_close(struct exchange *exchange);
