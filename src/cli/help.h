// The overview's text, and the help of commands that are not started as `sonde NAME`. command.h has
// the rest.
#pragma once

#include "cli/command.h"

extern const char help_purpose[];
extern const struct example help_examples[];

void help_print_program(const struct command *command);
