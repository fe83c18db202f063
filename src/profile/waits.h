// Replays each world's trace, for its waits, its ideal time and the order of its messages.
#pragma once

#include "profile/profile.h"

// After loading, and before the sites are named. It finds waits only if the profile has kept its
// instants, and then estimates those of worlds without a trace.
void waits_find(struct profile *profile);
