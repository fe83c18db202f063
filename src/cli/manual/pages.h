// The manual pages, in roff.
#pragma once

#include "base/error.h"

// Writes sonde.1, and sonde-COMMAND.1 for each command. Makes the directory if it is missing.
struct error *pages_write(const char *directory);
