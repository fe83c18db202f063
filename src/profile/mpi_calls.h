// Reads an image's sums of MPI calls and messages, and notes where its trace is.
#pragma once

#include "profile/constructs.h"

// What one image's records say. Zero is empty.
struct image_mpi {
    struct map index;
    VECTOR(struct partial_traffic) traffic; // with the image's own threads
    struct record_ticks first_ticks, last_ticks;
    size_t first_instant; // of the profile's
};

// False if the record is damaged.
bool mpi_calls_read_sums(const struct construct_reading *reading,
                         const struct record_mpi_sums *record);
void mpi_calls_read_ticks(struct image_mpi *own, const struct record_ticks *record);
// What a process that was killed had counted since its last record.
void mpi_calls_read_rest(const struct construct_reading *reading, const struct live_sum *sum);
// `instant` has the image's thread and time.
void mpi_calls_add_instant(struct profile *profile, struct instant instant);
// Moves all that to the profile. `threads` has the profile's index for each of the image's threads.
void mpi_calls_add(struct profile *profile, struct image *image, const struct survey *survey,
                   const struct image_file *file, const uint32_t *threads);
void image_mpi_drop(struct image_mpi *own);

// Whether --time and --mark keep that moment of a thread's. For a profile that replays.
bool mpi_calls_keeps(const struct profile *profile, uint32_t thread, int64_t time);
// Why no call was seen.
const char *mpi_calls_absence(const struct profile *profile);
