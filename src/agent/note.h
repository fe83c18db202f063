// Tells the experiment of a program that is not measured, in a file of its own.
// Signal-safe, and touches only the stack; call with all signals blocked.
#pragma once

#include <limits.h>

#include "format/records.h"

struct note {
    char path[PATH_MAX]; // empty unless it was written
};

// Sets the record's time.
void note_write(struct note *note, struct record_unmeasured record);
// The same for the calling process's own program.
void note_write_own(struct note *note, enum unmeasured_reason reason);
// For when the program does not start after all.
void note_take_back(const struct note *note);
