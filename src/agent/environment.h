// Puts the agent into the environment of a new program, or takes it out. Signal-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct injection {
    const char *agent;    // the path to preload
    const char *settings; // "NAME=VALUE"
    const char *outdated; // what `settings` was before it changed, or NULL
};

// The value of `name` in an environment, which may be NULL, or NULL.
const char *environment_find(char *const *environment, const char *name);
// How many pointers' worth of memory `environment_prepare` needs.
size_t environment_words(char *const *environment, const struct injection *injection);
// Copies `environment` into `words`, with the agent and its settings or without them. Settings
// that are there already stay, since they belong to a `sonde record` inside this one.
char **environment_prepare(char **words, char *const *environment,
                           const struct injection *injection, bool with_agent);
// These two overwrite strings of `environment` in place, for the programs that libc starts without
// passing a wrapper. The first leaves spaces where the agent was.
void environment_erase_agent(char *const *environment, const struct injection *injection);
// The old and new settings must be equally long.
void environment_update_settings(char *const *environment, const struct injection *injection);
