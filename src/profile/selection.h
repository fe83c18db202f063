// Reduces a loaded profile to what its filter keeps.
#pragma once

#include "profile/profile.h"

// Call it once, after naming. Adds a warning for each condition that matches nothing.
void selection_apply(struct profile *profile);
