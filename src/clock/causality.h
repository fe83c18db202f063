// Compares clocks by what must have happened in order, as a message is sent before it arrives. The
// quickest message each way makes one exchange, as if the ranks had taken it on purpose.
#pragma once

#include "clock/network.h"

// Zero but for `network` is empty. That must have been solved.
struct causality {
    struct clock_network *network;
    struct map index;
    VECTOR(struct passage) passages;
};

// Each time is by its own clock, which is an index of the network's.
void causality_add(struct causality *causality, uint32_t earlier_clock, int64_t earlier,
                   uint32_t later_clock, int64_t later);
// Adds its comparisons to the network.
void causality_conclude(struct causality *causality);
void causality_drop(struct causality *causality);
