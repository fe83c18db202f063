// Reads gprofng's commands from a line, from a script, or from the words of a command line.
#pragma once

#include "compat/gprofng/commands.h"

struct step {
    const struct order *order;
    struct operands operands;
};

// Its strings are the words'. Zero but for `orders` is empty.
struct command_line {
    const struct order *orders; // that it may have
    VECTOR(struct step) steps;
    VECTOR(const char *) experiments;
};

// A line that starts with # is echoed.
struct error *script_run_line(struct study *study, const char *line);
// `words` ends with NULL.
struct error *script_read_words(char *const *words, struct command_line *line);
void command_line_drop(struct command_line *line);
