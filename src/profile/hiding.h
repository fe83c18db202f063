// Takes the insides of modules out of a named profile's call paths.
#pragma once

#include "profile/profile.h"

enum visibility {
    VISIBLE_ALL,
    VISIBLE_ENTRIES, // the function by which a path enters the module has all its time there
    VISIBLE_NOTHING, // so has one function for the whole, "<MODULE>", which has no lines
};

// `visibilities` has one for each module. What a module calls elsewhere stays.
void hiding_apply(struct profile *profile, const enum visibility *visibilities);
