// What may be typed after a command, as its row of the table tells it to people: in its synopsis,
// and in the names of its options' values.
#pragma once

#include "base/arena.h"
#include "cli/command.h"

enum word_kind {
    WORD_OTHER,
    WORD_KEYWORD, // stands for itself
    WORD_COMMAND,
    WORD_VIEW,
    WORD_EXPERIMENT,
    WORD_PROGRAM, // and all that follows are its arguments
    WORD_FILE,
    WORD_DIRECTORY
};

struct operand {
    const char *name;
    enum word_kind kind;
    bool is_optional, repeats;
};

// One way to call a command. A synopsis separates them by " | ".
struct call_form {
    const char *synopsis;
    VECTOR(struct operand) operands;
};

struct grammar {
    VECTOR(struct call_form) forms;
    VECTOR(struct option) options;   // with --help
    VECTOR(struct option) orders;    // what the synopsis calls COMMANDS, each with its dash
    const struct view *const *views; // ends with NULL; NULL if it takes no VIEW
    struct arena arena;
};

struct grammar grammar_of(const struct command *command);
// Of a name such as FILE or EXPERIMENT.
enum word_kind grammar_kind(const char *name);
void grammar_drop(struct grammar *grammar);
