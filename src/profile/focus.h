// The filters that judge stacks: --focus and --ignore.
#pragma once

#include "profile/profile.h"

// Names the sites as `profile_name_sites` does, and gives for each node whether its stack is kept.
// Patterns see inlined calls whatever `naming` is. The caller frees the result.
bool *focus_name_and_judge(struct profile *profile, unsigned naming);
