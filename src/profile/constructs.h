// OpenMP's constructs, POSIX locks and MPI calls: their sites, what each thread did there, and the
// metric `idle`. The frames that stand for a runtime, or for MPI, are a module of their own.
#pragma once

#include "profile/survey.h"

struct image;

// What one image's records say. Zero is empty.
struct image_constructs {
    struct map numbers;   // the profile's index of each site
    struct map mpi_calls; // the number of the call that each of the profile's sites makes
    struct map index;
    VECTOR(struct partial_encounter) encounters; // with the image's own threads
    size_t first_call;                           // of the profile's
    uint64_t waited;                             // before any filter
};

// Where a record of a thread's was read.
struct construct_reading {
    struct profile *profile;
    struct image *image;
    const struct image_file *file;
    uint32_t thread; // the image's index
};

extern const char *const construct_names[CONSTRUCT_KINDS];

void constructs_declare(struct profile *profile, const struct survey *survey, struct map *metrics);
// Gives the index of the profile's construct that is like this one, which it may add.
uint32_t constructs_intern(struct profile *profile, struct construct_site site, struct bytes call);
// The sites are the profile's, or NONE.
void constructs_define(struct profile *profile, struct image_constructs *own,
                       const struct record_site *record, uint32_t site, uint32_t body);
// The profile's site for a FRAME_CONSTRUCT.
uint32_t constructs_marker(struct profile *profile, struct image_constructs *own, uint64_t address);
// A path that was read from outside the program has MPI's own frames. Gives the one on which the
// call's marker stands for them.
uint32_t constructs_fold_mpi(struct profile *profile, struct image_constructs *own, uint32_t node);
// The index of the one site of that construct that is no call.
uint32_t constructs_without_call(struct profile *profile, enum construct construct);
// How much the filter keeps of the thread's `duration` up to `end`.
double constructs_kept_share(const struct construct_reading *reading, uint64_t end,
                             uint64_t duration);
void constructs_add_sums(const struct construct_reading *reading, uint32_t construct,
                         const uint64_t *sums, double share);
// Both give false if the record is damaged.
bool constructs_read_tallies(const struct construct_reading *reading,
                             const struct record_tallies *record);
bool constructs_read_calls(const struct construct_reading *reading,
                           const struct record_calls *record);
// Squares the samples of `idle` with the waiting that was timed, and moves the sums to the profile.
// `threads` has the profile's index for each of the image's threads.
void constructs_add(struct profile *profile, struct image *image, const struct survey *survey,
                    const struct image_file *file, const uint32_t *threads);
// After all images: puts the sums in order of thread, and the calls in order of time.
void constructs_sort(struct profile *profile);
void image_constructs_drop(struct image_constructs *own);

static inline bool constructs_has_site(const struct profile *profile, const struct site *site)
{
    return profile_module_is_folded(profile, site->module);
}

// Of such a site.
static inline uint32_t constructs_index_of(const struct site *site)
{
    return (uint32_t)(site->address >> CONSTRUCT_ROLE_BITS);
}

static inline enum construct_role constructs_role_of(uint64_t address)
{
    return (enum construct_role)(address % (1 << CONSTRUCT_ROLE_BITS));
}
