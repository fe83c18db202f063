// Decides whether a program can take the agent, before it is started: a preload kills some
// programs before any code of ours could notice. Signal-safe, and touches only the stack.
#pragma once

#include "format/records.h"

enum {
    EXECUTABLE_MAX_RUNTIME = 256
};

struct executable_needs {
    char runtime[EXECUTABLE_MAX_RUNTIME]; // a sanitizer's library, to be loaded first; or empty
    bool twin_agent;                      // that of the other word size
};

// Finds `name` as execvp does, and leaves it in `path`, of PATH_MAX bytes. Returns 0, or the error
// number that execvp would give.
int executable_search(const char *name, const char *search_path, char *path);
// The program that glibc's loader will run if `path` is that loader, or else `path`.
const char *executable_behind_loader(const char *path, char *const *arguments);
// Follows "#!". A file that the kernel will refuse anyway counts as measurable.
enum unmeasured_reason executable_classify(const char *path, char *const *environment,
                                           struct executable_needs *needs);
