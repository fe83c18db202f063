// Which sampler a new program gets. One sampler owns each image.
// Signal-safe, and touches only the stack; call with all signals blocked.
#pragma once

#include "agent/executable.h"
#include "agent/settings.h"

enum approach {
    APPROACH_NONE,
    APPROACH_AGENT,
    APPROACH_EXTERNAL,
};

struct plan {
    enum approach approach;
    enum unmeasured_reason reason; // what speaks against the agent
    struct executable_needs needs;
    int error; // why the external sampler was not used
};

// Sets the approach, once the rest is filled in.
void plan_choose(struct plan *plan, const struct settings *settings);
// For when the external sampler turns out not to work.
void plan_fall_back(struct plan *plan, int error);
