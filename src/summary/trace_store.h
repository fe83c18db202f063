// Keeps the index of an experiment's trace beside its summary, as safely as that.
#pragma once

#include "summary/inventory.h"
#include "summary/summary.h"

// Gives the profile a fresh index, if there is one. It then has the inventory's list of files.
bool trace_store_read(struct profile *profile, const char *experiment, struct inventory *inventory);
// Replays the whole trace, unless there is a fresh index.
struct error *trace_store_make(const char *experiment, const struct summary_hooks *hooks);
