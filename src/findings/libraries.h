// Tells the system's code from the program's, and what it is for.
#pragma once

#include "findings/charges.h"

bool libraries_is_programs(const struct profile *profile, const struct site *site);
// Bits of `enum activity`, for a site that is not the program's.
unsigned libraries_activities(const struct profile *profile, const struct site *site);
