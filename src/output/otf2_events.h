// Writes the timeline's events, and gathers what they refer to.
#pragma once

#include "output/otf2_archive.h"

void otf2_write_events(struct otf2_archive *archive, struct profile *profile);
