#include "compat/op_scope/location.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "events/directory.h"
#include "record/destination.h"

#define PREFIX "op_scope-"
#define SUFFIX ".sonde"

enum {
    LONGEST_NAME = 120
};

struct error *op_location_create(const char *name, char **location)
{
    SCOPED_FREE char *path = string_format("%s/", name);
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) && errno != EEXIST && !error)
            error = errno;
        *slash = '/';
    }
    *location = realpath(path, NULL);
    if (*location && access(*location, W_OK | X_OK) == 0)
        return NULL;
    return error_failure("cannot write in %s: %s; set OP_SCOPE_CTRLOC to a directory where you can",
                         name, strerror(error && !*location ? error : errno));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

char *op_location_place(const char *location, const struct op_legend *legend)
{
    VECTOR(const char *) keys = {0};
    VECTOR_EACH(event, &legend->events)
        *VECTOR_ADD(&keys) = event->key;
    VECTOR_SORT(&keys, by_text);
    SCOPED(text) name = {0};
    VECTOR_EACH(key, &keys)
        text_format(&name, "%s%s", name.length ? "+" : "", *key);
    VECTOR_FREE(&keys);
    uint64_t hash = XXH3_64bits(text_string(&name), name.length);
    bool is_changed = name.length > LONGEST_NAME;
    text_truncate(&name, MIN(name.length, LONGEST_NAME));
    for (size_t i = 0; i < name.length; i++) {
        if (!isalnum((unsigned char)name.chars[i]) && !strchr("+-_", name.chars[i])) {
            name.chars[i] = '_';
            is_changed = true;
        }
    }
    if (is_changed)
        text_format(&name, "-%016" PRIx64, hash);
    return string_format("%s/" PREFIX "%s" SUFFIX, location, text_string(&name));
}

static bool is_ours(const char *place)
{
    return experiment_exists(place) && op_legend_exists(place);
}

struct error *op_location_check(const char *place)
{
    struct stat status;
    if (lstat(place, &status) || (S_ISDIR(status.st_mode) && is_ours(place)))
        return NULL;
    return error_failure("%s was not made by op_scope_runner, so it is left alone; move it, or set "
                         "OP_SCOPE_CTRLOC to another place",
                         place);
}

void op_location_list(const char *location, struct file_list *experiments)
{
    SCOPED(directory) directory = directory_read("%s", location);
    VECTOR_EACH(name, &directory.names) {
        SCOPED_FREE char *path = string_format("%s/%s", location, *name);
        if (string_starts_with(*name, PREFIX) && string_ends_with(*name, SUFFIX) && is_ours(path))
            *VECTOR_ADD(&experiments->paths) = string_copy(path);
    }
}

struct error *op_location_replace(const char *experiment, const char *place)
{
    TRY(op_location_check(place));
    return destination_move(experiment, place, OP_LEGEND_FILE);
}

void op_location_discard(const char *experiment)
{
    SCOPED_FREE char *legend = string_format("%s/" OP_LEGEND_FILE, experiment);
    unlink(legend);
    destination_remove(experiment);
}
