// The kernel's tracepoints, as tracefs names them: SUBSYSTEM:NAME.
#pragma once

#include "events/definition.h"

// False if `name` is none, or tracefs cannot be read.
bool tracepoints_find(const char *name, struct event_definition *event);
void tracepoints_list(struct catalog *catalog);
// Why none can be named here, and the remedy; NULL if they can.
const char *tracepoints_absence(void);
