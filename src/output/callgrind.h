// Callgrind's format, for KCachegrind: every metric, on lines and on the calls between functions.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// `metric` comes first, so readers sort by it.
void callgrind_write(FILE *stream, const struct profile *profile, uint32_t metric);
