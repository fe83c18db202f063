// The filters that judge stacks: --focus and --ignore.
#pragma once

#include "profile/profile.h"

// Names the sites as `profile_name_sites` does, and zeroes the costs and hits of the stacks that
// are not kept. Patterns see inlined calls and the kernel's functions whatever `naming` is.
void focus_name_and_apply(struct profile *profile, unsigned naming);
