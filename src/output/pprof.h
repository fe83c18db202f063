// pprof's protocol buffer, in gzip: every metric, with a sample for each thread and stack.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// pprof shows `metric` unless it is told otherwise.
void pprof_write(FILE *stream, const struct profile *profile, uint32_t metric);
