// Takes the samples of `sonde clock`, as one rank of an MPI job. The library is loaded only here.
#pragma once

#include "base/error.h"
#include "clock/fit.h"
#include "mpi/exchange.h"

struct sampling {
    struct mpi_library library;
    struct exchange exchange;
    int rank, size;
};

// `library` and `adapter` may be NULL. `sampling` must stay in place.
struct error *sampling_start(struct sampling *sampling, const char *library, const char *adapter);
// Rank 0 gets all samples, as that series.
void sampling_run(struct sampling *sampling, size_t points, uint64_t delay, uint32_t series,
                  struct clock_pairs *pairs);
void sampling_end(struct sampling *sampling);
