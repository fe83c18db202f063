// The help of commands that are not started as `sonde NAME`. command.h has the rest.
#pragma once

#include "cli/command.h"

void help_print_program(const struct command *command);
