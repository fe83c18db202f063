// The entries of libgomp's plain locks, which may do the runtime's work by themselves. Signal-safe.
#pragma once

#include <stdint.h>

#include "agent/sync/entry.h"

// The one that starts at this address, or NULL.
const struct entry *gomp_locks_entry_at(uint64_t address);
// Whether the code there stands in for the runtime's, so that its time is the program's.
bool gomp_locks_do_work_at(uint64_t address);
