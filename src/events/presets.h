// Those of PAPI's presets that one counter can measure. PAPI itself is not needed.
#pragma once

#include "events/definition.h"

// Leaves the event unknown if `name` is none, and fails for one that this processor lacks.
struct error *presets_find(const char *name, struct event_definition *event);
void presets_list(struct catalog *catalog);
