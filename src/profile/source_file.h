// Finds a source file where it is now, and reads its lines as compilers count them.
#pragma once

#include "profile/profile.h"

#define SOURCE_IS_NEWER "%s is newer than %s, so its lines may have moved"

struct source_place {
    const char *path; // NULL if it was not found
    bool is_newer;    // than its module
};

struct source_file {
    struct source_place place;
    VECTOR(const char *) lines; // in UTF-8, without their ends; the first is line 1
};

// `recorded` is the path that the module's debug information gives. The strings live in `arena`.
struct source_place source_file_locate(const struct profile *profile, const struct module *module,
                                       const char *recorded, struct arena *arena);
// What follows the name of a module's copy in that of its archived source.
const char *source_file_suffix(const char *recorded, bool is_newer, struct arena *arena);
// The result has no path if the file cannot be read.
struct source_file source_file_read(struct source_place place, struct arena *arena);
// The same for text from elsewhere.
struct source_file source_file_split(const uint8_t *bytes, size_t size, struct arena *arena);
void source_file_drop(struct source_file *file);
