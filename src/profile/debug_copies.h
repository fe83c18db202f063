// Keeps the separate debug files of the binaries that an experiment has kept, since a rebuild
// destroys those too.
#pragma once

#include "format/kept.h"

// Call it once the program has ended. What cannot be copied is left out.
void debug_copies_add(char *experiment, enum keep_policy policy);
