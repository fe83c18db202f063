// The system calls that the agent makes, itself or through libc, to hold against seccomp filters.
// Any new one must be listed in own_calls.c.
#pragma once

#include <stdbool.h>

struct own_call {
    short number;    // -1 ends the list
    bool may_fail;   // an error costs no more than some data
    bool for_perf;   // the timer sampler does without it
    bool for_toggle; // a new image makes it under --toggle
};

extern const struct own_call own_calls[];
