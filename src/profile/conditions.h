// Tells of a filter's numbers, times and marks that match nothing, and what would.
#pragma once

#include "profile/profile.h"

// Before the profile is reduced.
void conditions_warn(struct profile *profile);
