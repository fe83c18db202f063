// Runs a program under the agent.
#pragma once

#include "base/error.h"
#include "format/records.h"

struct record_request {
    char **command;
    const char *output; // NULL for the default name
    bool may_replace;
    uint64_t rate;
    enum sampler_kind sampler;
    const char *only; // NULL for all processes
    // Tells the user something before the program starts.
    void (*warn)(const char *message);
};

struct record_result {
    char *experiment; // the caller frees it
    int wait_status;
    bool measurable; // false if `warn` was told that the program runs untouched
};

// After an error the program has not run, and nothing was written or replaced. All signals are
// left blocked.
struct error *record_run(const struct record_request *request, struct record_result *result);
