// What may follow in a line of the interpreter.
#pragma once

#include "compat/gprofng/study.h"

struct completion {
    struct arena arena;
    VECTOR(const char *) words;
    bool wants_files;
};

// `before` is the line up to `start`, with which each of the words begins.
struct completion completion_find(struct study *study, const char *before, const char *start);
void completion_drop(struct completion *completion);
