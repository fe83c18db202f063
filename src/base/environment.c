#include "base/environment.h"

#include <string.h>

const char *environment_value_of(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_find(char *const *environment, const char *name)
{
    const char *value = NULL; // the loader, too, takes the last of several
    for (; environment && *environment; environment++)
        if (environment_value_of(*environment, name))
            value = environment_value_of(*environment, name);
    return value;
}

size_t environment_count(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}
