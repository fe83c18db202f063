// The directory that OP_SCOPE_CTRLOC names. It has one experiment for each set of events.
#pragma once

#include "compat/op_scope/legend.h"
#include "format/experiment.h"

// Makes it, with its parents. The caller frees its full path.
struct error *op_location_create(const char *name, char **location);
// The path for a run of those events, in whatever order and buckets. The caller frees it.
char *op_location_place(const char *location, const struct op_legend *legend);
// Fails if something is at that path which op_scope_runner did not make.
struct error *op_location_check(const char *place);
// Adds the experiments that it made, by name.
void op_location_list(const char *location, struct file_list *experiments);
// Lets one of those take the place of another.
struct error *op_location_replace(const char *experiment, const char *place);
void op_location_discard(const char *experiment);
