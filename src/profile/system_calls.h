// Names the frames that tell how a thread blocked.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// For the address of a FRAME_SYSTEM_CALL.
const char *system_call_label(uint64_t address, struct arena *arena);
