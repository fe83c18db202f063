// The processor's own names for its events, from libpfm4, which is loaded on first use.
#pragma once

#include "events/definition.h"

// Leaves the event unknown if libpfm4 does not know its first part, and fails if the rest is wrong.
struct error *native_find(const char *name, struct event_definition *event);
// One entry for each unit mask.
void native_list(struct catalog *catalog);
// Why there are no such names here, and the remedy; NULL if there are.
const char *native_absence(void);
