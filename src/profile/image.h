// Reads the paths and samples of one process image from its data file.
#pragma once

#include "profile/accounting.h"
#include "profile/mpi_calls.h"

struct image_thread {
    struct record_thread start;
    struct record_thread_clock clock; // the latest reading; its time is 0 if there is none
    uint64_t after_clock;             // the weight of the samples since then
    uint64_t samples, weight, named_at;
    uint64_t life; // 0 if it is not known
    const char *name;
};

// One event in one thread.
struct tally {
    uint32_t thread;
    uint64_t source, samples;
    struct record_count reading; // the latest; its time is 0 if there is none
    uint64_t after_reading;      // the weight of the samples since then
};

struct counted {
    uint32_t tally, node;
    uint64_t weight;
};

// What an import gives in the place of samples.
struct path_sum {
    uint32_t thread, node;
    uint64_t source, weight, samples;
};

// A sample of CPU time or of time off the processor, by itself.
struct moment {
    uint32_t thread, node;      // the node is NONE if it has no path
    uint32_t source, processor; // the source is 0 for CPU time
    uint64_t time, weight;
};

// Zero is empty.
struct image {
    struct slicer *slicer;               // is told of each sample, unless it is NULL
    VECTOR(struct image_thread) threads; // in no order
    VECTOR(struct entry) entries;
    VECTOR(struct tally) tallies;
    VECTOR(struct counted) counted;
    VECTOR(struct path_sum) sums;
    VECTOR(struct mark) marks; // with the image's own threads and times
    bool keeps_moments;
    VECTOR(struct moment) moments;
    VECTOR(struct record_pause) pauses;
    struct image_constructs constructs;
    struct image_mpi mpi;
    uint64_t last_time, heaviest; // of its samples of CPU time
    size_t damaged;
    uint64_t kinds; // a bit for each kind of record that the file has
};

// Adds modules, sites, nodes and sample counts to the profile. Weights stay in the image.
// It leaves out what is damaged, and counts that. A file that is still growing has no damage.
void image_read(struct image *image, struct profile *profile, const char *experiment,
                const struct image_file *file);

static inline bool image_has(const struct image *image, enum record_kind kind)
{
    return image->kinds >> kind & 1;
}

void image_drop(struct image *image);
