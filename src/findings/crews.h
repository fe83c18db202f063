// Threads that share one piece of work without OpenMP: those of a process that start together, and
// spend the most time in the same function. Times here are seconds.
#pragma once

#include "findings/inquiry.h"

// A program may start such threads again and again. The times are then sums over those rounds.
struct crew {
    uint32_t node;         // the hottest
    uint32_t node_in_lock; // one in which a lock entered the kernel, or NONE
    double size;           // in its largest round
    double span;           // from the first one's start to the last one's end
    double sum, longest;   // the CPU time outside locks of all, and of the busiest
    double even;           // what each would have if all their processors had the same
    double slack;          // by which the run is longer than any other thread's work
};

struct crews {
    VECTOR(struct crew) each;
};

// It finds none where the threads' times are not those of one whole run.
struct crews crews_find(const struct inquiry *inquiry);
void crews_drop(struct crews *crews);
