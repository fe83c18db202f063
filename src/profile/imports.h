// Loads what `sonde import` wrote: sums on paths, which have no times and no clocks to be squared
// with.
#pragma once

#include "profile/slicer.h"

// Adds the run's metrics to the profile, and to `metrics` by their sources.
void imports_declare(struct profile *profile, const struct survey *survey, struct map *metrics);
// `threads` has the profile's index for each of the image's. `slicer` may be NULL.
void imports_charge(struct profile *profile, const struct image *image, const struct map *metrics,
                    const uint32_t *threads, struct slicer *slicer);
// Fails if the run is an import, and the filter asks when or where samples were taken.
struct error *imports_check_filter(const struct filter *filter, const struct survey *survey,
                                   const char *experiment);
