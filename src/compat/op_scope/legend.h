// Which events a run was asked for, and in which buckets. op_scope_runner keeps that in a file of
// the experiment, by which it also knows its own.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

#define OP_CLOCK "CPU_CLK_UNHALTED"
#define OP_LEGEND_FILE "op_scope-events"

struct op_event {
    const char *name;   // as it was typed
    const char *key;    // the same for all of an event's names
    const char *metric; // that holds it in the experiment
    uint64_t bucket;    // 0 if none was asked for
};

// Zero is empty.
struct op_legend {
    struct arena arena;
    VECTOR(struct op_event) events;
    uint64_t written; // since 1970
};

bool op_legend_exists(const char *experiment);
struct error *op_legend_write(const struct op_legend *legend, const char *experiment);
// Adds its events, if the experiment has a legend.
struct error *op_legend_read(struct op_legend *legend, const char *experiment);
void op_legend_drop(struct op_legend *legend);
