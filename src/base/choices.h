// Errors for a word that is not among the allowed ones.
#pragma once

#include "base/error.h"
#include "base/vector.h"

// The names are borrowed.
struct choices {
    VECTOR(const char *) names;
};

void choices_add(struct choices *choices, const char *name);
// The name that `word` most likely stands for, or NULL if none is close.
const char *choices_nearest(const struct choices *choices, const char *word);
// "unknown WHAT 'WORD'", with the nearest name or else all of them.
struct error *choices_error(const struct choices *choices, const char *what, const char *word);
// Finds `word` among `count` names, or gives that error.
struct error *choices_pick(const char *const *names, size_t count, const char *what,
                           const char *word, size_t *index);
void choices_drop(struct choices *choices);
