// Tells for any thread and moment of an experiment whether --mark keeps it.
// docs/filters.md gives the rules.
#pragma once

#include "profile/survey.h"

// Zero is empty.
struct phases {
    VECTOR(struct timeline) timelines; // of processes, and of the threads that set marks
    struct map threads;                // their timelines, by image and thread number
    VECTOR(struct image_phases) images;
};

// A thread's samples can come before another's marks in the file, so this reads ahead.
void phases_read(struct phases *phases, const struct survey *survey, const struct filter *filter);
// The timeline that a thread of the survey's `image`th image follows.
uint32_t phases_timeline(const struct phases *phases, size_t image, uint64_t thread);
// Lowers `*until` to the next mark, if that is earlier. Times count from the run's start.
bool phases_keep(const struct phases *phases, uint32_t timeline, uint64_t time, uint64_t *until);
void phases_drop(struct phases *phases);
