// The source text that a listing quotes. Each file is read, and warned of, once.
#pragma once

#include "views/view.h"

// Zero is empty.
struct excerpts {
    VECTOR(struct source_file) files;
    struct map numbers; // by recorded path
    size_t missing;
};

// `path` is that of a source of `function`, and outlives the excerpts. The result has no lines if
// it cannot be read, and is valid until the next call.
const struct source_file *excerpts_open(struct excerpts *excerpts,
                                        const struct view_context *context, uint32_t function,
                                        const char *path);
// NULL if the file has no such line. For people, its tabs are expanded.
const char *excerpts_line(const struct view_context *context, const struct source_file *file,
                          uint32_t line);
void excerpts_drop(struct excerpts *excerpts);
