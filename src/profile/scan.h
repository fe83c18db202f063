// What a first look at one data file finds. It needs nothing else, so any thread or host can take
// it; the survey then makes sense of them all.
#pragma once

#include "base/codec.h"
#include "format/experiment.h"

// Of a file that is no image of the profile's.
enum file_state {
    FILE_UNCHECKED,
    FILE_SOUND,
    FILE_EMPTY,
    FILE_DAMAGED
};

struct file_scan {
    int error; // why it could not be read
    uint32_t new_version;
    uint64_t size;
    bool has_samples, has_events;
    bool is_running; // an image's that has no end, and may change without a trace
    enum file_state state;
    struct text records; // those that the survey needs, as a chunk has them
};

// One for each file, in the order of the list.
struct scans {
    VECTOR(struct file_scan) each;
};

// Adds those of the files from `first` up to `end`, on all processors.
void scans_take(struct scans *scans, const char *experiment, const struct file_list *files,
                size_t first, size_t end);
// Reads the whole file.
enum file_state scan_check(const char *experiment, const char *path);
// A reader adds to what is there.
void scans_code(struct codec *codec, struct scans *scans);
void scans_drop(struct scans *scans);
