#include "cli/manual/completion.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/manual/grammar.h"
#include "views/view.h"

// The word that is being typed. Its value starts after `lead` bytes, as in "--format=c".
struct typed {
    const char *word;
    int lead;
};

static bool offer(struct typed typed, const char *value, const char *meaning)
{
    if (!string_starts_with(value, typed.word + typed.lead))
        return false;
    // A menu has room for the first clause.
    const char *end = strstr(meaning, ". ");
    size_t length = strcspn(meaning, ";");
    if (end && (size_t)(end - meaning) < length)
        length = (size_t)(end - meaning);
    printf("word\t%.*s%s\t%.*s\n", typed.lead, typed.word, value, (int)length, meaning);
    return true;
}

static bool is_printable(const char *name)
{
    while (*name && !iscntrl((unsigned char)*name))
        name++;
    return !*name;
}

// Without a match any directory will do: it may lead to an experiment, or be one by another name.
static void offer_experiments(struct typed typed)
{
    const char *path = typed.word + typed.lead;
    SCOPED_FREE char *parent = string_format("%.*s", (int)(string_base_name(path) - path), path);
    DIR *directory = opendir(*parent ? parent : ".");
    bool found = false;
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        SCOPED_FREE char *name = string_format("%s%s", parent, entry->d_name);
        if ((string_ends_with(name, ".sonde") || string_ends_with(name, ".er")) &&
            is_printable(name))
            found |= offer(typed, name, "");
    }
    if (directory)
        closedir(directory);
    if (!found)
        puts("directories");
}

static void offer_commands(struct typed typed)
{
    for (const struct command *const *command = commands; *command; command++)
        offer(typed, (*command)->name, (*command)->summary);
}

static void offer_paths(struct typed typed, enum word_kind kind)
{
    if (kind == WORD_EXPERIMENT)
        offer_experiments(typed);
    else if (kind == WORD_FILE || kind == WORD_DIRECTORY)
        puts(kind == WORD_FILE ? "files" : "directories");
}

static void offer_values(struct typed typed, const struct option *option)
{
    for (size_t i = 0; i < option->values.count; i++)
        offer(typed, option->values.words[i], "");
    offer_paths(typed, grammar_kind(option->argument));
}

static const struct option *find_option(const struct grammar *grammar, const char *name)
{
    VECTOR_EACH(option, &grammar->options)
        if (strcmp(option->name, name) == 0 ||
            (option->letter && strcmp((char[]){'-', option->letter, '\0'}, name) == 0))
            return option;
    VECTOR_EACH(order, &grammar->orders)
        if (strcmp(order->name, name) == 0)
            return order;
    return NULL;
}

static void offer_options(const struct grammar *grammar, const char *word)
{
    int length = (int)strcspn(word, "=");
    SCOPED_FREE char *name = string_format("%.*s", length, word);
    const struct option *named = find_option(grammar, name);
    if (word[length] && named && named->argument)
        offer_values((struct typed){word, length + 1}, named);
    if (named && named->letter && length == 2)
        offer((struct typed){word}, name, named->help);
    VECTOR_EACH(option, &grammar->options)
        offer((struct typed){word}, option->name, option->help);
    VECTOR_EACH(order, &grammar->orders)
        if (find_option(grammar, order->name) == order)
            offer((struct typed){word}, order->name, order->help);
}

// The option whose value is the word after this one, as after "--rate" and "-qF"; or NULL.
static const struct option *awaits_value(const struct grammar *grammar, const char *word)
{
    const struct option *option = find_option(grammar, word);
    if (option) // an optional value is not awaited
        return option->argument && !string_starts_with(option->argument, "[N") ? option : NULL;
    for (const char *letter = word + 1; *letter; letter++) {
        option = find_option(grammar, (char[]){'-', *letter, '\0'});
        if (!option || option->argument)
            return letter[1] ? NULL : option;
    }
    return NULL;
}

// Where the operands so far have led.
struct position {
    const struct call_form *form; // NULL until a keyword has chosen among several
    size_t next;
};

static const struct operand *expected(struct position position)
{
    return position.form && position.next < position.form->operands.count
               ? &position.form->operands.items[position.next]
               : NULL;
}

static void pass_operand(const struct grammar *grammar, struct position *position, const char *word)
{
    VECTOR_EACH(form, &grammar->forms)
        if (!position->form && form->operands.count &&
            strcmp(form->operands.items[0].name, word) == 0)
            position->form = form;
    const struct operand *operand = expected(*position);
    if (operand && operand->kind == WORD_VIEW && operand->is_optional && !view_find(word))
        position->next++;
    operand = expected(*position);
    position->next += operand && !operand->repeats;
}

static void offer_operands(const struct grammar *grammar, struct position position,
                           struct typed typed)
{
    for (const struct operand *operand; (operand = expected(position)); position.next++) {
        if (operand->kind == WORD_KEYWORD)
            offer(typed, operand->name, "");
        if (operand->kind == WORD_COMMAND)
            offer_commands(typed);
        for (const struct view *const *view = grammar->views; operand->kind == WORD_VIEW && *view;
             view++)
            offer(typed, (*view)->name, grammar->views == views ? (*view)->description : "");
        offer_paths(typed, operand->kind);
        if (!operand->is_optional)
            break;
    }
}

static void complete_command(const struct command *command, char **words, size_t count)
{
    SCOPED(grammar) grammar = grammar_of(command);
    struct position position = {grammar.forms.count == 1 ? grammar.forms.items : NULL};
    const struct option *awaited = NULL;
    bool in_options = true;
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        bool is_last = i + 1 == count;
        const struct operand *operand = expected(position);
        if (awaited) {
            if (is_last)
                offer_values((struct typed){word}, awaited);
            awaited = NULL;
        } else if (in_options && *word == '-' && is_last) {
            offer_options(&grammar, word);
        } else if (in_options && *word == '-' && word[1]) {
            in_options = strcmp(word, "--") != 0;
            awaited = awaits_value(&grammar, word);
        } else if (operand && operand->kind == WORD_PROGRAM) {
            printf("program\t%zu\n", count - i);
            return;
        } else if (!is_last) {
            pass_operand(&grammar, &position, word);
            if (!position.form)
                return;
        } else {
            VECTOR_EACH(form, &grammar.forms)
                if (!position.form || position.form == form)
                    offer_operands(&grammar, (struct position){form, position.next},
                                   (struct typed){word});
        }
    }
}

void completion_print(char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    if (count == 1 && **words == '-') {
        offer((struct typed){*words}, "--help", "list the commands");
        offer((struct typed){*words}, "--version", "print the version");
    } else if (count == 1) {
        offer_commands((struct typed){*words});
    }
    for (const struct command *const *command = commands; count > 1 && *command; command++)
        if (strcmp((*command)->name, *words) == 0)
            complete_command(*command, words + 1, count - 1);
}
