#include "cli/manual/grammar.h"

#include <ctype.h>

#include "base/text.h"
#include "compat/gprofng/commands.h"
#include "views/split.h"

enum word_kind grammar_kind(const char *name)
{
    static const struct {
        const char *name;
        enum word_kind kind;
    } kinds[] = {
        {"COMMAND", WORD_COMMAND},    {"VIEW", WORD_VIEW},       {"EXPERIMENT", WORD_EXPERIMENT},
        {"NAME.er", WORD_EXPERIMENT}, {"PROGRAM", WORD_PROGRAM}, {"BINARY", WORD_FILE},
        {"FILE", WORD_FILE},          {"DIR", WORD_DIRECTORY},   {"DIR[:DIR]", WORD_DIRECTORY}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return kinds[i].kind;
    return islower((unsigned char)*name) ? WORD_KEYWORD : WORD_OTHER;
}

static struct word_set split_words(struct arena *arena, const char *list, const char *separator)
{
    const char **words = arena_alloc(arena, (strlen(list) + 1) * sizeof *words);
    size_t count = 0;
    for (char *rest = arena_string(arena, list); rest;)
        words[count++] = strsep(&rest, separator);
    return (struct word_set){words, count};
}

// For an option whose row lists none.
static struct word_set usual_values(struct arena *arena, const struct option *option)
{
    if (strcmp(option->name, "--by") == 0)
        return (struct word_set){split_names + 1, SPLITS - 1};
    if (strcmp(option->name, "--metric") == 0)
        return split_words(arena, "cpu kernel blocked preempted idle", " ");
    if (string_starts_with(option->argument, "SIGNAL"))
        return split_words(arena, "USR1 USR2", " ");
    if (string_starts_with(option->argument, "on|off"))
        return split_words(arena, "on off", " ");
    return (struct word_set){0};
}

static void add_options(struct grammar *grammar, const struct command *command)
{
    bool is_letter_taken = command->parses_itself;
    for (const struct option *row = command->options; row->name; row++) {
        struct option option = *row;
        if (option.argument && !option.values.count)
            option.values = usual_values(&grammar->arena, row);
        *VECTOR_ADD(&grammar->options) = option;
        is_letter_taken |= option.letter == 'h';
    }
    *VECTOR_ADD(&grammar->options) =
        (struct option){is_letter_taken ? 0 : 'h', "--help", NULL, "show the help"};
}

static void add_orders(struct grammar *grammar)
{
    for (const struct order *order = orders; order->name; order++) {
        struct option option = {0, arena_format(&grammar->arena, "-%s", order->name),
                                *order->usage ? order->usage : NULL, order->help};
        if (order->choices)
            option.values = split_words(&grammar->arena, order->choices, " ");
        *VECTOR_ADD(&grammar->orders) = option;
    }
}

static void add_form(struct grammar *grammar, const struct command *command, const char *synopsis)
{
    struct call_form form = {synopsis};
    struct word_set words = split_words(&grammar->arena, synopsis, " ");
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.words[i], *start = word + (*word == '[');
        const char *name = arena_format(&grammar->arena, "%.*s", (int)strcspn(start, ".]"), start);
        if (*word == '-') // an option that must be given, and then its value
            i++;
        else if (strcmp(name, "COMMANDS") == 0)
            add_orders(grammar);
        else if (*name && *name != '-' && strcmp(name, "OPTIONS") != 0)
            *VECTOR_ADD(&form.operands) = (struct operand){name, grammar_kind(name), *word == '[',
                                                           strstr(word, "...") != NULL};
        if (grammar_kind(name) == WORD_VIEW)
            grammar->views = command->views ? command->views : views;
    }
    *VECTOR_ADD(&grammar->forms) = form;
}

struct grammar grammar_of(const struct command *command)
{
    struct grammar grammar = {0};
    add_options(&grammar, command);
    for (char *rest = arena_string(&grammar.arena, command->operands), *end; rest;
         rest = end ? end + strlen(" | ") : NULL) {
        end = strstr(rest, " | ");
        if (end)
            *end = '\0';
        add_form(&grammar, command, rest);
    }
    return grammar;
}

void grammar_drop(struct grammar *grammar)
{
    VECTOR_EACH(form, &grammar->forms)
        VECTOR_FREE(&form->operands);
    VECTOR_FREE(&grammar->forms);
    VECTOR_FREE(&grammar->options);
    VECTOR_FREE(&grammar->orders);
    arena_deinit(&grammar->arena);
}
