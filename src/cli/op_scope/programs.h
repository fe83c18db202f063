// op_scope's commands. Each is a link to `sonde`, which knows them by the name it was started by.
#pragma once

#include "cli/command.h"

struct op_program {
    struct command command;
    // Takes the place of `command_parse`.
    struct error *(*parse)(const struct command *command, char **arguments,
                           struct invocation *call);
};

extern const struct op_program op_program_runner, op_program_ui, op_program_presets,
    op_program_natives;

// NULL if none has that name.
const struct op_program *op_program_find(const char *name);
struct error *op_program_run(const struct op_program *program, char **arguments, int *status);
