#include "cli/command.h"

#include <ctype.h>

#include "base/choices.h"
#include "base/text.h"
#include "views/view.h"

const struct command *const commands[] = {
    &command_record,  &command_report,  &command_view,    &command_export, &command_import,
    &command_inspect, &command_analyze, &command_archive, &command_events, &command_doctor,
    &command_clock,   &command_collect, &command_display, &command_help,   NULL};

struct error *command_find(const char *name, const struct command **command)
{
    SCOPED(choices) names = {0};
    for (const struct command *const *each = commands; (*command = *each); each++) {
        if (strcmp((*each)->name, name) == 0)
            return NULL;
        choices_add(&names, (*each)->name);
    }
    if (view_find(name) || strchr(name, '/'))
        return error_usage("unknown command '%s'; write 'sonde %s %s'", name,
                           view_find(name) ? "report" : "record", name);
    if (*name != '-')
        return choices_error(&names, "command", name);
    choices_add(&names, "--help");
    choices_add(&names, "--version");
    return choices_error(&names, "option", name);
}

// The option that takes this word, or NULL.
static const struct option *find_by_value(const struct command *command, const char *word)
{
    for (const struct option *option = command->options; option->name; option++)
        for (size_t i = 0; i < option->values.count; i++)
            if (strcmp(option->values.words[i], word) == 0)
                return option;
    return NULL;
}

static struct error *unknown_option(const struct command *command, const char *word)
{
    SCOPED(choices) names = {0};
    for (const struct option *option = command->options; option->name; option++)
        choices_add(&names, option->name);
    choices_add(&names, "--help");
    SCOPED_FREE char *name = string_format("%.*s", (int)strcspn(word, "="), word);
    for (const struct foreign_option *other = command->foreign; other && other->name; other++)
        if (strcmp(name, other->name) == 0)
            return error_usage("unknown option '%s'; %s", name, other->advice);
    const struct option *owner = find_by_value(command, name + strspn(name, "-"));
    if (owner)
        return error_usage("unknown option '%s'; write '%s %s'", name, owner->name,
                           name + strspn(name, "-"));
    const char *nearest = choices_nearest(&names, name);
    for (const struct option *option = command->options; !nearest && option->name; option++) {
        if (strlen(word) == 2 && tolower(option->letter) == tolower((unsigned char)word[1]))
            return error_usage("unknown option '%s'; did you mean '-%c'?", word, option->letter);
    }
    if (nearest)
        return choices_error(&names, "option", name);
    return error_usage("unknown option '%s'; 'sonde help %s' lists the options", name,
                       command->name);
}

static void give(struct invocation *call, size_t place, const char *value)
{
    call->values[place] = value;
    *VECTOR_ADD(&call->given) = (struct given_option){place, value};
}

bool command_give(const struct command *command, struct invocation *call, const char *name,
                  const char *value)
{
    for (const struct option *option = command->options; option->name; option++) {
        if (strcmp(option->name + 2, name) == 0) {
            give(call, (size_t)(option - command->options), option->argument ? value : "");
            return true;
        }
    }
    return false;
}

// Takes "--name", "--name=VALUE" or "--name VALUE", moving `*at` to the last word used.
static struct error *parse_long(const struct command *command, char ***at, struct invocation *call)
{
    const char *word = **at;
    size_t length = strcspn(word, "=");
    const struct option *option = command->options;
    while (option->name &&
           (strlen(option->name) != length || memcmp(option->name, word, length) != 0))
        option++;
    if (!option->name)
        return unknown_option(command, word);
    if (word[length] && !option->argument)
        return error_usage("%s takes no value; leave out '%s'", option->name, word + length);
    const char *value = !option->argument ? "" : word[length] ? word + length + 1 : *++*at;
    if (!value)
        return error_usage("%s needs a value; write %s %s", option->name, option->name,
                           option->argument);
    give(call, (size_t)(option - command->options), value);
    return NULL;
}

// Takes "-ab", "-aVALUE" or "-a VALUE".
static struct error *parse_short(const struct command *command, char ***at, struct invocation *call)
{
    const char *word = **at;
    for (const struct option *option = command->options; option->name; option++)
        if (strcmp(option->name + 1, word) == 0) // "-output" is no "-o utput"
            return error_usage("unknown option '%s'; did you mean '%s'?", word, option->name);
    for (const char *letter = word + 1; *letter; letter++) {
        const struct option *option = command->options;
        while (option->name && option->letter != *letter)
            option++;
        if (!option->name)
            return unknown_option(command, word);
        const char *value = !option->argument ? "" : letter[1] ? letter + 1 : *++*at;
        if (!value)
            return error_usage("-%c needs a value; write -%c %s", *letter, *letter,
                               option->argument);
        give(call, (size_t)(option - command->options), value);
        if (option->argument)
            break;
    }
    return NULL;
}

struct error *command_parse(const struct command *command, char **arguments,
                            struct invocation *call)
{
    *call = (struct invocation){.operands = arguments};
    bool in_options = !command->parses_itself;
    for (char **at = arguments; *at; at++) {
        if (!in_options || (*at)[0] != '-' || !(*at)[1]) {
            arguments[call->operand_count++] = *at;
            in_options &= !command->runs_program;
        } else if (strcmp(*at, "--") == 0) {
            in_options = false;
        } else if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0) {
            call->wants_help = true;
        } else {
            TRY((*at)[1] == '-' ? parse_long(command, &at, call) : parse_short(command, &at, call));
        }
    }
    arguments[call->operand_count] = NULL;
    return NULL;
}

struct error *command_run_words(const struct command *command, char **arguments, int *status)
{
    SCOPED(invocation) call = {0};
    TRY(command_parse(command, arguments, &call));
    if (!call.wants_help)
        return command->run(&call, status);
    help_print(command);
    return NULL;
}
