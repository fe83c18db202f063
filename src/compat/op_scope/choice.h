// Turns OP_SCOPE_EVENTS and OP_SCOPE_EXE into what a recording takes.
#pragma once

#include "compat/op_scope/legend.h"
#include "events/names.h"

// Zero is empty.
struct op_choice {
    struct op_legend legend;
    struct event_list recorded; // without the clock, if CPU time stands in for it
    const char *fallback;       // a sentence that says why it does, or NULL
};

// `text` is NULL for the default. Tries whether cycles can be sampled at `rate`.
struct error *op_choice_read(struct op_choice *choice, const char *text, uint64_t rate);
void op_choice_drop(struct op_choice *choice);

// A pattern for --only that matches the executable's name, and that of the file behind a link.
// The caller frees it.
struct error *op_choice_read_executable(const char *path, char **pattern);
