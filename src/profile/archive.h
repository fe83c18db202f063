// Copies into an experiment what its reports read from elsewhere.
#pragma once

#include "profile/profile.h"
#include "profile/source_file.h"

// Files that the experiment holds afterwards, whether or not it did before.
struct archive_counts {
    size_t binaries, debug_files, sources;
};

// The profile is that of one experiment, named with lines, inlined calls and loops. What cannot be
// found adds a warning to it. Fails if a copy cannot be written.
struct error *archive_add(struct profile *profile, const struct source_search *search,
                          struct archive_counts *counts);
