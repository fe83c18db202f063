// Reads any process's list of variables. Signal-safe.
#pragma once

#include <stdlib.h>

// What follows "NAME=" in one entry; NULL if it has another name.
const char *environment_value_of(const char *entry, const char *name);
// The value of `name` in an environment, which may be NULL, or NULL.
const char *environment_find(char *const *environment, const char *name);
// The entries of any such list, which may be NULL.
size_t environment_count(char *const *environment);

// One of this process's, for the commands. NULL if it is empty too.
static inline const char *environment_option(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
