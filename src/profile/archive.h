// Copies into an experiment what its reports read from elsewhere.
#pragma once

#include "format/kept.h"
#include "profile/profile.h"
#include "profile/source_file.h"

// Files that the experiment holds afterwards, whether or not it did before.
struct archive_counts {
    size_t binaries, debug_files, sources;
};

// Zero copies all that reports need.
struct archive_choice {
    bool without_binaries, without_sources; // debug files go with the binaries
    bool replaces;                          // copies that are there already
    const regex_t *pattern;                 // unless it is NULL, only the paths that match
    const char *common; // unless it is NULL, a directory for the copies, to which links then lead
};

// The profile is that of one experiment, named with lines, inlined calls and loops. What cannot be
// found adds a warning to it. Fails if a copy cannot be written.
struct error *archive_add(struct profile *profile, const struct archive_choice *choice,
                          struct archive_counts *counts);
// Only the debug files of the modules that it has kept, as far as the policy wants them and they
// can be copied.
void archive_keep_debug_files(struct profile *profile, enum keep_policy policy);
