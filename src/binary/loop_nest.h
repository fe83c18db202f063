// Holds a function's loops against the statements in its source. Compilers leave many a loop no
// line of its own, thread one loop into two, and give two one header; the source tells which.
#pragma once

#include "binary/loop_places.h"
#include "binary/loop_statements.h"

struct loop_places {
    VECTOR(struct loop_place) list; // by the loops' indexes
};

// Places each loop, and may merge and split them. `entry` is the function's.
struct loop_places loop_nest_settle(struct binary *binary, struct scanned_sources *sources,
                                    struct flow *flow, uint64_t entry);
