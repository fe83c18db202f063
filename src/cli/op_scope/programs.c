#include "cli/op_scope/programs.h"

#include "cli/help.h"

const struct op_program *op_program_find(const char *name)
{
    static const struct op_program *const programs[] = {&op_program_runner, &op_program_ui,
                                                        &op_program_presets, &op_program_natives};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(programs[i]->command.name, name) == 0)
            return programs[i];
    return NULL;
}

struct error *op_program_run(const struct op_program *program, char **arguments, int *status)
{
    SCOPED(invocation) call = {0};
    TRY(program->parse(&program->command, arguments, &call));
    if (!call.wants_help)
        return program->command.run(&call, status);
    help_print_program(&program->command);
    return NULL;
}
