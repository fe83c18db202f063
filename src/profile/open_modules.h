// A profile's binaries, each opened when it is first needed and then kept open.
#pragma once

#include "binary/structure.h"
#include "profile/profile.h"

// Zero is empty. It serves one profile and the parts of that.
struct open_modules {
    VECTOR(struct structure) each; // by module
    struct arena arena;            // for the strings that the binaries give
};

struct structure *open_modules_get(struct open_modules *open, const struct profile *profile,
                                   uint32_t module);
void open_modules_drop(struct open_modules *open);
