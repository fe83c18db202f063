// Reduces a loaded profile to what its filter keeps.
#pragma once

#include "profile/profile.h"

// Takes the place of `profile_name_sites`, since patterns need names. Afterwards the costs, marks
// and counts of samples are those that remain.
void selection_name_and_apply(struct profile *profile, unsigned naming);
// Of those that the filter has not left out.
size_t selection_count_threads(const struct profile *profile);
size_t selection_count_processes(const struct profile *profile);
