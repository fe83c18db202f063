// The warnings for what the agent and the external sampler have reported.
#pragma once

#include "profile/survey.h"

void notices_warn(struct profile *profile, struct image_file *file,
                  const struct record_notice *notice);
