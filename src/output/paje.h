// The timeline as a Pajé trace, for ViTE and PajeNG.
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void paje_write(FILE *stream, struct profile *profile);
