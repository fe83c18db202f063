// Gives an image's threads their blocked and preempted time, from what the monitor saw of them and
// from their own clocks. docs/waiting.md gives the rules.
#pragma once

#include "profile/image.h"

// Zero but for the first three is empty.
struct off_cpu {
    struct profile *profile;
    const struct survey *survey;
    const char *experiment;
    const struct image_file *file; // the monitor's for the current process, or NULL
    struct image watch;            // what that has, with threads known by their IDs
    uint64_t reached;              // the end of the process's last image
};

// Adds the two metrics if the run measured them, with their sources in `metrics`.
void off_cpu_declare(struct profile *profile, const struct survey *survey, struct map *metrics);
// Adds tallies for both to an image that was read with its moments, and sets its threads' lives.
// `continues` if the last image was of the same process.
void off_cpu_add(struct off_cpu *off, struct image *image, const struct image_file *file,
                 bool continues);
void off_cpu_warn(struct profile *profile);
void off_cpu_drop(struct off_cpu *off);
