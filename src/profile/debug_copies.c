#include "profile/debug_copies.h"

#include <dirent.h>

#include "base/text.h"
#include "binary/elf_file.h"
#include "format/chunk.h"
#include "profile/archive.h"
#include "profile/load.h"

// Loading an experiment takes far longer than this look.
static bool has_linked_debug_files(const char *experiment)
{
    SCOPED_FREE char *path = string_format("%s/" EXPERIMENT_BINARIES, experiment);
    DIR *directory = opendir(path);
    bool found = false;
    for (const struct dirent *entry; directory && !found && (entry = readdir(directory));) {
        SCOPED_FREE char *name = string_format("%s/%s", path, entry->d_name);
        SCOPED(elf_file) file = {0};
        found = !elf_file_open(&file, name) && (elf_file_has_section(&file, ".gnu_debuglink") ||
                                                elf_file_has_section(&file, ".gnu_debugaltlink"));
    }
    if (directory)
        closedir(directory);
    return found;
}

void debug_copies_add(char *experiment, enum keep_policy policy)
{
    if (policy == KEEP_NONE || !has_linked_debug_files(experiment))
        return;
    unsetenv("DEBUGINFOD_URLS"); // a recording asks no server
    SCOPED(profile) *profile = profile_create();
    struct error *error = profile_load(profile, &experiment, 1);
    if (!error)
        archive_keep_debug_files(profile, policy);
    error_destroy(error);
}
