// GCC gives no line to the calls that begin some constructs, so they inherit that of the code
// before them. Where the source is at hand, this moves each to the next directive of its kind in
// the function, or else to the last.
#pragma once

#include "profile/profile.h"

// After the constructs' places have been named.
void directives_find(struct profile *profile);
