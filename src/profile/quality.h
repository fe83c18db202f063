// Tells the reader of a profile where not to trust it.
#pragma once

#include "profile/profile.h"

// Adds warnings about too few samples, partial stacks and time that has no place.
void quality_warn(struct profile *profile);
