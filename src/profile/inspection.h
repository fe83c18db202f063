// A profile of a binary that has not run: each function or loop is a call path of its own, with a
// token weight, so that the views of code can show it.
#pragma once

#include "profile/batches.h"

// Finds the loops if `naming` asks for them, else the functions, in order of address.
struct error *inspection_load(struct profile *profile, const char *path, unsigned naming,
                              bool decodes, batches_progress *progress);
