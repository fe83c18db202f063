// The filters that judge stacks: --focus and --ignore.
#pragma once

#include "profile/profile.h"

// Names the sites as `profile_name_sites` does, and zeroes the costs and hits of the stacks that
// are not kept. Patterns see inlined calls and the kernel's functions whatever `naming` is.
void focus_name_and_apply(struct profile *profile, unsigned naming);
// A bit for each kind of condition whose pattern the name matches.
unsigned focus_judge(const struct filter *filter, const char *name);
// Whether something in the function of that name stays. `has_cost` tells whether a stack through it
// has.
bool focus_keeps(const struct filter *filter, const char *name, bool has_cost);
