// Reads consecutive processes into a digest, and writes each thread's own values out as it goes.
#pragma once

#include "summary/digest.h"

// A file that several threads append to.
struct detail_file {
    int fd;
    uint32_t number;
    _Atomic uint64_t end;
};

struct progress {
    _Atomic uint64_t done; // bytes of raw data
    uint64_t total;
    void (*show)(uint64_t done, uint64_t total); // may be NULL; only the main thread calls it
};

struct shard_job {
    const struct survey *survey;
    const struct profile *surveyed;
    const char *experiment;
    struct detail_file *file;
    struct progress *progress;
};

// Of the survey's images from `first` up to `end`, which both begin a process. The digest's profile
// is the caller's.
struct digest shard_read(const struct shard_job *job, size_t first, size_t end);
