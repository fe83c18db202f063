// --stage: data files that are written on a local disk, and moved into the experiment afterwards.
// A stage is a directory of one recording's own, with a `data` in it. Signal-safe.
#pragma once

#include "format/writer.h"

// Makes the file of the calling process's next image, and the directories above it. `start_ticks`
// is the process's. False if it could not.
bool staging_create(struct data_file *file, const char *stage, uint64_t start_ticks);
// Moves the files of all of that process's images.
void staging_deliver_own(const char *stage, uint64_t start_ticks, const char *experiment,
                         uint32_t rank);
// Returns 0 or an error number, after which the file is where it was.
int staging_deliver(const char *path, const char *experiment, uint32_t rank);
// Removes its directories, if they are empty.
void staging_remove(const char *stage);
