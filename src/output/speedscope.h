// speedscope's JSON file format, with a sampled profile for each thread that has weight.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void speedscope_write(FILE *stream, const struct profile *profile, uint32_t metric);
