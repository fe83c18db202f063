// Keeps track of which experiment measured which metric. docs/filters.md gives the rules.
#pragma once

#include "profile/profile.h"

// Call these before and after an experiment's processes and facts are added.
void runs_begin(struct profile *profile, const char *experiment);
void runs_end(struct profile *profile, const char *command);
// Call it after the last. Counts each metric's runs among those of which --process keeps a part,
// and warns where sums of different runs stand side by side.
void runs_join(struct profile *profile);
// The CPU time of all, before any filter.
uint64_t runs_cpu(const struct profile *profile);
// If not, that process's value is unknown, and not 0.
bool runs_measured(const struct profile *profile, uint32_t process, uint32_t metric);
// In the place of `runs_begin` and `runs_end`, for a profile that has its one run already.
void runs_add_only(struct profile *profile, const char *experiment);
