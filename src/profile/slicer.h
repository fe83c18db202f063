// The filters that judge each sample: --cpu, --time and --mark. The profile is loaded whole while
// this notes how much of each thread's weight on each node they keep; then each cost is cut in that
// proportion. So the accounting is the same in every slice, and slices add up to the whole.
#pragma once

#include "profile/image.h"
#include "profile/phases.h"

// Zero but for `profile` is empty. Only a profile with a filter or a tape needs one.
struct slicer {
    struct profile *profile;
    const struct survey *survey;
    const struct map *metrics; // the run's, by source
    struct phases phases;
    struct ranges covered; // the times of this run in which some thread is kept
    uint64_t wall;         // the length of those in all runs
    VECTOR(struct portion) portions;
    size_t first_portion, first_hit; // of the image being read, whose own threads they name
    struct map portion_index, hit_index, processor_index;
    struct ranges processors;    // on which there were samples
    uint64_t all, on_processors; // the CPU time of the samples, and the part that --cpu keeps
};

// Where a sample was taken.
struct sighting {
    const struct image_file *file;
    uint32_t thread, node; // the image's index, and the profile's
    uint64_t thread_number, time;
    uint8_t stack_end;
};

// Both arguments must last until the run ends.
void slicer_begin_run(struct slicer *slicer, const struct survey *survey,
                      const struct map *metrics);
void slicer_add_sample(struct slicer *slicer, const struct sighting *sighting,
                       const struct record_sample *sample);
// How much --time and --mark keep of a thread's period, or of a moment if `duration` is 0.
double slicer_share_of(const struct slicer *slicer, const struct image_file *file,
                       uint64_t thread_number, uint64_t end, uint64_t duration);
// Adds the times of a thread that --time and --mark keep, and joins them.
void slicer_add_kept_times(const struct slicer *slicer, const struct image_file *file,
                           uint64_t thread_number, struct ranges *times);
// `threads` has the profile's index for each of the image's threads.
void slicer_end_image(struct slicer *slicer, const struct image *image,
                      const struct image_file *file, const uint32_t *threads);
// Between processes, once the caller has taken the hits out of a profile without a filter.
void slicer_forget(struct slicer *slicer);
// For an import, right after `slicer_end_image`. The thread is the profile's.
void slicer_add_hit(struct slicer *slicer, struct hit hit);
void slicer_end_run(struct slicer *slicer, uint64_t wall);
// Cuts the costs and the wall time, or completes the tape. Warns if --cpu matches nothing.
void slicer_cut(struct slicer *slicer);
void slicer_drop(struct slicer *slicer);
