#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/manual/completion.h"
#include "cli/op_scope/programs.h"

static int failure_status = EXIT_FAILURE;

static void run_out_of_memory(void)
{
    fputs("sonde: out of memory; use a machine with more, or raise 'ulimit -v'\n", stderr);
    _exit(failure_status);
}

static struct error *dispatch(char **arguments, int *status)
{
    if (!arguments[0] || strcmp(arguments[0], "--help") == 0 || strcmp(arguments[0], "-h") == 0) {
        help_print_overview();
        *status = arguments[0] ? EXIT_SUCCESS : EXIT_USAGE;
        return NULL;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        help_print_version();
        return NULL;
    }
    if (strcmp(arguments[0], "--complete") == 0) {
        completion_print(arguments + 1);
        return NULL;
    }
    const struct command *command;
    TRY(command_find(arguments[0], &command));
    if (command->runs_program)
        failure_status = EXIT_RECORD_FAILURE;
    return command_run_words(command, arguments + 1, status);
}

int main(int count, char **arguments)
{
    memory_on_exhaustion(run_out_of_memory);
    int status = EXIT_SUCCESS;
    const struct op_program *program = count ? op_program_find(string_base_name(*arguments)) : NULL;
    if (program && program->command.runs_program)
        failure_status = EXIT_RECORD_FAILURE;
    struct error *error = program ? op_program_run(program, arguments + 1, &status)
                                  : dispatch(arguments + (count > 0), &status);
    if (!error && (fflush(stdout) || ferror(stdout)))
        error = console_finish(stdout, "to standard output");
    if (!error)
        return status;
    console_say("%s", error->message);
    status = error->kind == ERROR_USAGE            ? EXIT_USAGE
             : error->kind == ERROR_NOT_EXECUTABLE ? EXIT_NOT_EXECUTABLE
             : error->kind == ERROR_NO_PROGRAM     ? EXIT_NO_PROGRAM
                                                   : failure_status;
    error_destroy(error);
    return status;
}
