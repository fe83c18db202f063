// Names generated code by the perf map of one image. An address can have several names in turn, so
// a path through such code becomes a node only with the time of a sample.
#pragma once

#include "profile/profile.h"

// Zero is empty.
struct jit_names {
    VECTOR(struct jit_symbol) symbols; // sorted when the first name is asked for
    uint64_t latest;                   // of the records' times
    VECTOR(struct jit_step) steps;
    VECTOR(struct jit_answer) answers;
    struct map answer_index; // by address
    struct arena names;
    bool is_sorted;
};

// Lines that are not of the form "START SIZE NAME" are left out.
void jit_names_add(struct jit_names *names, const struct record_perf_map *record);
// Notes a frame below the path that has `step`, or if that is 0 below `parent`. The frame is `site`
// wherever the map has no name for `address`, which is 0 for other code. Gives its step, or 0 if
// the path needs none.
uint32_t jit_names_extend(struct jit_names *names, uint32_t step, uint32_t parent, uint32_t site,
                          uint64_t address);
uint32_t jit_names_node(struct jit_names *names, struct profile *profile, uint32_t step,
                        uint64_t time);
void jit_names_drop(struct jit_names *names);
