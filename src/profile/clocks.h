// Puts the images of an experiment with ranks on one clock.
#pragma once

#include "profile/survey.h"

// Corrects the images' real times, and sets their drifts.
void clocks_align(struct survey *survey, struct profile *profile);
