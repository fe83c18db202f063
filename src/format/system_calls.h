// The address of a FRAME_SYSTEM_CALL, and its name.
//
// For x86-64 it is the call's number plus 1. Other processors number their calls differently, so
// they add a hash of its name above the low 16 bits, by which any reader can name it.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// For a number of this processor, or a negative one for none.
uint64_t system_call_address(long number);
const char *system_call_label(uint64_t address, struct arena *arena);
