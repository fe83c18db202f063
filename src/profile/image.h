// Reads the paths and samples of one process image from its data file.
#pragma once

#include "base/mapped_file.h"
#include "profile/accounting.h"
#include "profile/profile.h"

struct image_thread {
    struct record_thread start;
    struct record_thread_clock clock; // the latest reading; its time is 0 if there is none
    uint64_t after_clock;             // the weight of the samples since then
    uint64_t samples, named_at;
    const char *name;
};

// Zero is empty.
struct image {
    VECTOR(struct image_thread) threads; // in no order
    VECTOR(struct entry) entries;
    VECTOR(struct mark) marks; // with the image's own threads and times
    uint64_t last_time;
    size_t damaged;
};

// Adds modules, sites, nodes and sample counts to the profile. Weights stay in the image.
void image_read(struct image *image, struct profile *profile, const char *experiment,
                const struct mapped_file *file);
void image_drop(struct image *image);
