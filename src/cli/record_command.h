// `sonde record`, for a front end.
#pragma once

#include "cli/command.h"
#include "record/record.h"

// Zero is the command itself.
struct record_variant {
    const char *stem, *suffix;        // as in `struct record_request`
    void (*finish)(char *experiment); // is called once for a job, when all has been written
    bool only_checks;                 // the options, and runs nothing
};

struct error *record_command_run(const struct invocation *call,
                                 const struct record_variant *variant, int *status);
// What it does without options.
struct record_request record_defaults(void);
