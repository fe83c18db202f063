// Builds a profile from experiments.
#pragma once

#include "profile/intake.h"

// Sums the experiments. Fails if one cannot be read or holds no measured process; damage gives
// warnings. Sites have no names yet, and a filter is applied only in part: see selection.h.
struct error *profile_load(struct profile *profile, char *const *experiments, size_t count);

// Two of its steps, which a summary shares: what is known of a run once all its processes are
// settled, and the warnings about the whole.
void load_end_run(const struct intake *intake, uint64_t cpu_before);
void load_finish(struct profile *profile);
