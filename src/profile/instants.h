// A profile's samples one by one, by thread and then by time. Many of them go to a temporary file,
// so that memory holds only one process's while loading, and a few of each thread's afterwards.
#pragma once

#include <stdbool.h>

#include "base/vector.h"

struct instant {
    uint32_t thread, node;
    int64_t time; // since its run began
    uint64_t weight : 63;
    bool is_off_cpu : 1; // so it covers all of `weight` before `time`
};

// Zero is empty.
struct instants {
    VECTOR(struct instant) held; // those of the current process are added here, in any order
    size_t sorted;               // of those
    uint64_t spilled;            // how many come before them, in the file
    int file;                    // its descriptor plus 1; 0 before it is needed, -1 if it failed
    bool is_full;
    VECTOR(struct thread_instants) threads;
    VECTOR(uint32_t) nodes; // what each node of theirs has become, or NONE; empty if the same
};

// Its threads must come after all earlier ones.
void instants_end_process(struct instants *instants);
uint64_t instants_count(const struct instants *instants, uint32_t thread);
// Its node is NONE if it has been left out.
struct instant instants_at(const struct instants *instants, uint32_t thread, uint64_t index);
// A warning if some of those came back empty; else NULL.
const char *instants_loss(const struct instants *instants);
// `places` has, for each of `count` nodes, what it becomes. NONE leaves its instants out.
void instants_renumber(struct instants *instants, const uint32_t *places, size_t count);
void instants_drop(struct instants *instants);
