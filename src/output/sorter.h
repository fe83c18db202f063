// Puts the happenings of a timeline in order. Those of MPI come in roughly that order already, and
// this adds the profile's OpenMP events and samples as their time comes.
#pragma once

#include "output/timeline.h"

struct sorter *sorter_create(const struct profile *profile, const struct timeline_reader *reader);
// A period's end must have the `serial` that this gives for its beginning.
uint64_t sorter_add(struct sorter *sorter, struct happening happening);
// Passes on all that is earlier.
void sorter_flush(struct sorter *sorter, uint64_t before);
// Passes on the rest, and returns the time of the last.
uint64_t sorter_finish(struct sorter *sorter);
