// Locks, and critical and ordered sections, as a runtime reports them to its tool.
#pragma once

#include "agent/sync/ompt.h"

// `runtime` is an address in it.
void ompt_locks_subscribe(ompt_set_callback *set, uint64_t runtime);
