// Tells the experiment of a program that is not measured, in a file of its own.
// Signal-safe, and touches only the stack; call with all signals blocked.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "format/records.h"

struct note {
    char path[PATH_MAX]; // empty unless it was written
};

// `pid` is 0 if it is not known.
void note_write(struct note *note, const char *program, pid_t pid, enum unmeasured_reason reason);
// For when the program does not start after all.
void note_take_back(const struct note *note);
