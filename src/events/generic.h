// The events that the kernel knows on any processor, by the names that perf gives them.
#pragma once

#include "events/definition.h"

// Ignores case. False if `name` is none of them.
bool generic_find(const char *name, struct event_definition *event);
void generic_list(struct catalog *catalog);
