#include "cli/help.h"

#include <stdio.h>

#include "cli/console.h"
#include "cli/manual/pages.h"
#include "cli/op_scope/programs.h"

enum {
    TERM_WIDTH = 24,
    MAX_WIDTH = 100
};

const char help_purpose[] =
    "Sonde shows where a program's time went, with no rebuild and no privilege.";
const struct example help_examples[] = {
    {"sonde record ./app input.dat", "Run and measure a program."},
    {"sonde report", "Show where its time went."},
    {"sonde help report", "List the other views."},
    {0}};

static size_t help_width(void)
{
    size_t width = console_terminal().width;
    return width < MAX_WIDTH ? width : MAX_WIDTH;
}

void help_print_item(const char *term, const char *meaning)
{
    SCOPED(text) line = {0};
    text_format(&line, "  %-*s %s", TERM_WIDTH - 3, term, meaning);
    render_paragraph(stdout, line.chars, help_width(), TERM_WIDTH);
}

static void print_examples(const struct example *examples)
{
    printf("\nExamples:\n");
    for (const struct example *example = examples; example->command; example++)
        printf("  %s\n      %s\n", example->command, example->effect);
}

static void print_command(const char *prefix, const struct command *command)
{
    printf("Usage: %s%s%s%s\n\n", prefix, command->name, *command->operands ? " " : "",
           command->operands);
    render_paragraph(stdout, command->description, help_width(), 0);
    if (command->add_help)
        command->add_help();
    printf("\nOptions:\n");
    bool is_letter_taken = command->parses_itself;
    for (const struct option *option = command->options; option->name; option++) {
        is_letter_taken |= option->letter == 'h';
        SCOPED(text) term = {0};
        if (option->letter)
            text_format(&term, "-%c, ", option->letter);
        text_format(&term, "%s %s", option->name, option->argument ? option->argument : "");
        help_print_item(term.chars, option->help);
    }
    help_print_item(is_letter_taken ? "--help" : "-h, --help", "show this help");
    print_examples(command->examples);
}

void help_print(const struct command *command)
{
    print_command("sonde ", command);
}

void help_print_program(const struct command *command)
{
    print_command("", command);
}

void help_print_version(void)
{
    puts("sonde " SONDE_VERSION);
}

void help_print_overview(void)
{
    printf("%s\n\nUsage: sonde COMMAND [OPTIONS]\n       sonde --version\n\nCommands:\n",
           help_purpose);
    for (const struct command *const *command = commands; *command; command++)
        help_print_item((*command)->name, (*command)->summary);
    print_examples(help_examples);
}

enum {
    MAN
};

static const struct option options[] = {
    [MAN] = {0, "--man", "DIR", "write the manual pages there, replacing earlier ones"},
    {0},
};

static struct error *run(const struct invocation *call, int *status)
{
    (void)status;
    if (call->values[MAN] && call->operand_count)
        return error_usage("--man writes the pages of all commands; leave out '%s'",
                           call->operands[0]);
    if (call->values[MAN])
        return pages_write(call->values[MAN]);
    if (!call->operand_count) {
        help_print_overview();
        return NULL;
    }
    const struct op_program *program = op_program_find(call->operands[0]);
    if (program) {
        help_print_program(&program->command);
        return NULL;
    }
    const struct command *command;
    TRY(command_find(call->operands[0], &command));
    help_print(command);
    return NULL;
}

const struct command command_help = {
    .name = "help",
    .operands = "[OPTIONS] [COMMAND]",
    .summary = "explain a command",
    .description = "Lists the commands, or explains one.",
    .options = options,
    .examples =
        (const struct example[]){{"sonde help record", "The same as 'sonde record --help'."}, {0}},
    .run = run,
};
