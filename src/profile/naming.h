// Finds the function, and the line, of each site.
#pragma once

#include "profile/profile.h"

// Each includes those before it. Lines cost the most, so a view asks only for what it shows.
enum naming {
    NAMING_NONE,
    NAMING_FUNCTIONS,
    NAMING_LINES,
};

// Call it once. Reads only the modules that have samples, in parallel. Adds a warning for each
// that cannot be named.
void profile_name_sites(struct profile *profile, enum naming naming);
