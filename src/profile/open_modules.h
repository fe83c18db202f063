// Finds and opens a profile's binaries.
#pragma once

#include "binary/structure.h"
#include "profile/profile.h"

// Opens the recorded build of a module, wherever that is now. Its strings live in `arena`.
struct binary *profile_open_module(const struct profile *profile, const struct module *module,
                                   struct arena *arena);
// Writes the path of the module's copy in an experiment, or with a suffix that of a file that goes
// with it, into a buffer of PATH_MAX bytes. False if there is none.
bool profile_find_copy(const struct profile *profile, const struct module *module,
                       const char *suffix, char *path);

// Modules that are opened when first needed, and then kept open. Zero is empty. It serves one
// profile and the parts of that.
struct open_modules {
    VECTOR(struct structure) each; // by module
    struct arena arena;            // for the strings that the binaries give
};

struct structure *open_modules_get(struct open_modules *open, const struct profile *profile,
                                   uint32_t module);
void open_modules_drop(struct open_modules *open);
