// The two layouts of PGOMP, an earlier profiler for libgomp. Both are of one process.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// Why the profile cannot be written so, or NULL.
struct error *pgomp_check(const struct profile *profile, bool as_trace);
void pgomp_write_trace(FILE *stream, const struct profile *profile);
void pgomp_write_aggregate(FILE *stream, const struct profile *profile);
