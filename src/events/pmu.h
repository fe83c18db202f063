// The counter units that the kernel describes in sysfs, and their events.
#pragma once

#include "events/definition.h"

// Takes "UNIT/TERM=VALUE,.../", "UNIT/NAME/" or a bare NAME, which stays unknown if no unit has it.
struct error *pmu_find(const char *name, struct event_definition *event);
void pmu_list(struct catalog *catalog);
// Stores the types of a hybrid processor's units, at most EVENT_MAX_UNITS. 0 for any other.
size_t pmu_find_kinds_of_core(uint64_t *types);
// Whether the processor's own counters can be reached at all.
bool pmu_has_core(void);
