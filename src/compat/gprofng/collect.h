// Turns the command line of gprofng's "collect app" into that of `sonde record`.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum collect_wish {
    COLLECT_RUN,
    COLLECT_DRY_RUN,
    COLLECT_COUNTERS, // list them
    COLLECT_HELP,
    COLLECT_VERSION
};

// Zero is empty. Its strings are the words', or live in the arena.
struct collection {
    struct arena arena;
    enum collect_wish wish;
    VECTOR(char *) arguments; // of `sonde record`; ends with NULL
    bool is_verbose, archives_sources;
};

// `words` ends with NULL.
struct error *collect_translate(struct collection *collection, char *const *words);
// The values of -a.
extern const char *const collect_archivings[6];
// Reads the value of -a, which `archive` has too.
struct error *collect_read_archiving(const char *word, bool *binaries, bool *sources);
// Reads on or off.
struct error *collect_read_switch(const char *option, const char *word, bool *is_on);
void collection_drop(struct collection *collection);
