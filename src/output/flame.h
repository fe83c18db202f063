// A flame graph as SVG, with no script in it.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void flame_write(FILE *stream, const struct profile *profile, uint32_t metric);
