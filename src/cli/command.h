// Commands and their options are rows of tables, from which the parser, the help, the manual pages
// and completion work. manual/grammar.h tells what those two make of a synopsis.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vector.h"

enum {
    EXIT_USAGE = 2,
    EXIT_RECORD_FAILURE = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NO_PROGRAM = 127,
    MAX_OPTIONS = 48,
};

// A fixed set of words, which completion offers.
struct word_set {
    const char *const *words;
    size_t count;
};

#define WORDS_OF(array)          \
    {                            \
        (array), COUNT_OF(array) \
    }

struct option {
    char letter;          // 0 if it has none
    const char *name;     // with its dashes
    const char *argument; // NULL if it takes none
    const char *help;
    struct word_set values; // may be empty
};

// One that users bring along from another tool.
struct foreign_option {
    const char *name, *advice;
};

struct example {
    const char *command, *effect;
};

struct given_option {
    size_t place;
    const char *value;
};

struct invocation {
    VECTOR(struct given_option) given; // all, for those that may be repeated
    const char *values[MAX_OPTIONS];   // by the option's place; "" for a flag, NULL if not given
    char **operands;                   // ends with NULL
    size_t operand_count;
    bool wants_help;
};

struct command {
    const char *name, *operands, *summary, *description;
    const struct option *options;         // ends with a NULL name
    const struct foreign_option *foreign; // the same, unless it is NULL
    const struct example *examples;       // ends with a NULL command
    void (*add_help)(void);               // may be NULL
    const struct view *const *views;      // what VIEW may be, NULL for all; ends with NULL
    bool runs_program;                    // its options end at the first operand
    bool parses_itself;                   // so all its words are operands
    // Sets `*status` if it is to be other than 0.
    struct error *(*run)(const struct invocation *call, int *status);
};

extern const struct command command_record, command_report, command_view, command_export,
    command_import, command_inspect, command_analyze, command_archive, command_events,
    command_doctor, command_clock, command_collect, command_display, command_help;
// Ends with NULL.
extern const struct command *const commands[];

struct error *command_find(const char *name, const struct command **command);
// Reorders `arguments`, which end with NULL.
struct error *command_parse(const struct command *command, char **arguments,
                            struct invocation *call);

// Does that, and runs the command.
struct error *command_run_words(const struct command *command, char **arguments, int *status);

// Adds the option that is `name` after two dashes, as if it had been typed. False if there is none.
bool command_give(const struct command *command, struct invocation *call, const char *name,
                  const char *value);

static inline void invocation_drop(struct invocation *call)
{
    VECTOR_FREE(&call->given);
}

void help_print(const struct command *command);
void help_print_overview(void);
void help_print_version(void);
// One line of a two-column list.
void help_print_item(const char *term, const char *meaning);
