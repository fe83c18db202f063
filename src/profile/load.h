// Builds a profile from experiments.
#pragma once

#include "profile/profile.h"

// Sums the experiments. Fails if one cannot be read or holds no measured process; damage gives
// warnings. Sites have no names yet, and a filter is applied only in part: see selection.h.
struct error *profile_load(struct profile *profile, char *const *experiments, size_t count);
