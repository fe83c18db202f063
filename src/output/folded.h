// Folded stacks, as flame graph tools read them: "root;...;leaf MICROSECONDS".
#pragma once

#include <stdio.h>

#include "profile/profile.h"

// The profile's functions must have been named. No stack is written twice.
void folded_write(FILE *stream, const struct profile *profile, uint32_t metric);
