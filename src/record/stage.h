// The part of --stage that `sonde record` plays.
#pragma once

#include "agent/settings.h"
#include "base/error.h"

// Names a stage of this recording's own under `directory`.
struct error *stage_choose(struct settings *settings, const char *directory);
// Moves what processes on this host have left there, as killed ones do.
struct error *stage_sweep(const struct settings *settings);
