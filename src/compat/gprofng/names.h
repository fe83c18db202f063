// The shorter ways in which users write the names of functions.
#pragma once

#include "base/text.h"

enum name_fit {
    FIT_WHOLE, // with or without the arguments
    FIT_LOOSE, // also without the return type, the template's arguments or outer scopes
    FITS
};

// Adds the name without its arguments and its return type, as in la::dot<double>.
void names_add_typed(struct text *out, const char *function);
// Adds only the word that its definition holds, as in dot.
void names_add_word(struct text *out, const char *function);
bool names_fit(const char *function, const char *typed, enum name_fit fit);
