// Charges an image's samples of events, squared with its threads' exact counts.
// docs/events.md gives the rules.
#pragma once

#include "profile/image.h"

// Adds the experiment's events to the profile's metrics, where an earlier one has not. `metrics`
// then gives the metric of each source.
void counts_declare(struct profile *profile, const struct survey *survey, struct map *metrics);
// `threads` has the profile's index for each of the image's threads.
void counts_charge(struct profile *profile, const struct image *image, const struct map *metrics,
                   const uint32_t *threads);
// Tells of events that were scaled, or never counted.
void counts_warn(struct profile *profile);
