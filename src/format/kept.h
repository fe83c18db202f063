// The copies of modules that an experiment keeps, for reports that cannot reach the originals.
// Signal-safe. Inside a measured program, write them through `descriptors_isolate`.
#pragma once

#include <sys/stat.h>

#include "format/module_id.h"

enum keep_policy {
    KEEP_CHANGING, // all but what the system's packages install
    KEEP_ALL,
    KEEP_NONE,
    KEEP_POLICIES,
};

#define KEPT_DEBUG ".debug"

struct kept_module {
    const char *experiment;
    const struct module_id *id;
    // The file's base name, or NULL if it has none. A hash of the code is the same for libraries
    // that differ only in their names, so those are told apart by this.
    const char *name;
    const char *suffix; // NULL for the module itself, else for a file that goes with it
};

// Writes the copy's path into a buffer of PATH_MAX bytes. False if it is too long.
bool kept_path(const struct kept_module *module, char *path);

bool kept_exists(const struct kept_module *module);

// Both return 0 or an error number, and 0 also if the copy exists or another process is making it.
// A copy is whole or absent. One that would pass `ulimit -f`, or take more than half of the free
// space, is not begun.
int kept_add_bytes(const struct kept_module *module, const void *bytes, size_t size, mode_t mode);
int kept_add_file(const struct kept_module *module, int fd);

// Whether the policy asks for a copy of the file at this absolute path. One that a report could not
// find is copied under any policy.
bool kept_is_wanted(enum keep_policy policy, const char *path);
// Stands for the caller's mount namespace and root. Where it differs, a path may be another file.
uint64_t kept_file_system_view(void);
