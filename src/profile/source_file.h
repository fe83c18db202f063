// Finds a source file where it is now, and reads its lines as compilers count them.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

struct source_search {
    VECTOR(const char *) maps; // "OLD=NEW"
    VECTOR(const char *) directories;
};

struct source_file {
    const char *path;           // NULL if it was not found
    uint64_t written;           // since 1970
    VECTOR(const char *) lines; // in UTF-8, without their ends; the first is line 1
};

// The strings live in `arena`.
struct source_file source_file_read(const char *recorded, const struct source_search *search,
                                    struct arena *arena);
void source_file_drop(struct source_file *file);
void source_search_drop(struct source_search *search);
