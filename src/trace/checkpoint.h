// All that a replay holds between two steps, as bytes from which it can go on. They are trusted, so
// the caller must know them to be whole, and written by this build for the same inputs.
#pragma once

#include "trace/state.h"

// A reader's ranks must be open, and its players not yet at an event.
void checkpoint_code(struct codec *codec, struct replay *replay);
