// Names the frames that stand for an OpenMP runtime, and the places of constructs.
#pragma once

#include "profile/profile.h"

// In the name of a region's or a task's body, it follows that of the function that holds it.
#define BODY_MARK " [omp"

// Gives those frames their functions. One that only links a body keeps NONE, unless `with_links`.
void construct_names_of_frames(struct profile *profile, bool with_links);
// `frames` are those of the call's instruction, outermost first; `body` is NULL if it has none.
void construct_names_place(struct profile *profile, struct construct_site *construct,
                           const struct site *const *frames, size_t count, const struct site *body);
// Why no construct of a program was seen, with the remedy.
const char *construct_names_absence(const struct profile *profile);
// Warns if the names tell of OpenMP code whose constructs were not seen.
void construct_names_warn(struct profile *profile);
