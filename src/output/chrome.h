// The timeline in the JSON trace event format, for Perfetto and Chrome.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void chrome_write(FILE *stream, struct profile *profile);
