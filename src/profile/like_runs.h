// Readies the profiles of a comparison, each of one run, to be shown side by side.
#pragma once

#include "profile/counterparts.h"

// Gives all the same metrics in the same order. One that a run did not measure is not known there.
void like_runs_share_metrics(struct profile *const *profiles, size_t count);
// False if one has notable time in the kernel's own frames, and another charges it to the callers.
bool like_runs_agree_on_kernel(struct profile *const *profiles, size_t count);
// Says that they were therefore named without those frames.
void like_runs_warn_of_kernel(struct profile *first);
// Gives qualifiers to namesakes of which no one run has two.
void like_runs_qualify(struct profile *const *profiles, const struct counterparts *all);
// Adds warnings to the first of what cannot be compared. The first `current` are one side.
void like_runs_warn(struct profile *const *profiles, size_t current,
                    const struct counterparts *all);
