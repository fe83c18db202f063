// Puts the agent into the environment of a new program, or takes it out. Signal-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "agent/plan.h"
#include "base/environment.h"

struct injection {
    const char *agent;     // the path to preload
    const char *directory; // of the agent's own file, and of those that are installed beside it
    const char *settings;  // "NAME=VALUE"
    const char *twin;      // the path to preload for the other word size, or NULL
};

// The loader splits its list at spaces and colons and expands '$', and has no way to escape them.
static inline bool environment_can_preload(const char *path)
{
    return *path == '/' && !strpbrk(path, " :$");
}

// How many pointers' worth of memory `environment_prepare` needs.
size_t environment_words(char *const *environment, const struct injection *injection);
// Copies `environment` into `words`, with what the plan needs and nothing else of ours. Another
// recording's settings stay, since they belong to a `sonde record` inside this one.
char **environment_prepare(char **words, char *const *environment,
                           const struct injection *injection, const struct plan *plan);
// Takes out a sanitizer's runtime that was preloaded only to come before the agent, so that no
// other program inherits it.
void environment_forget_runtime(char **environment);
// These two overwrite strings of `environment` in place, for the programs that libc starts without
// passing a wrapper. The first leaves spaces where the agent was.
void environment_erase_agent(char *const *environment, const struct injection *injection);
void environment_update_settings(char *const *environment, const struct settings *settings,
                                 const struct injection *injection);
