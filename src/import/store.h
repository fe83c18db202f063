// Writes an imported profile as an experiment's data files.
#pragma once

#include "import/imported.h"

// The profile has passed `imported_check`. Returns 0 or an error number.
int imported_store(const struct imported *profile, const char *experiment);
