// The text file of `sonde clock`. docs/mpi.md describes it.
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "clock/fit.h"

enum {
    CLOCK_MAX_WINDOW = 1000
};

// Adds its samples to `pairs`.
struct error *clock_file_read(const char *path, struct clock_pairs *pairs);
void clock_file_write(FILE *stream, const struct clock_pairs *pairs);
