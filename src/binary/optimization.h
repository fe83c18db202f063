// Tells from DWARF how code was compiled.
#pragma once

#include "binary/units.h"

// True only if it is certain that GCC or Clang compiled that link-time address without
// optimization.
bool optimization_is_off(const struct units *units, uint64_t address);
