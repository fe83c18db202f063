// Adds an experiment's processes to a profile, one at a time, squared with their clocks.
#pragma once

#include "profile/off_cpu.h"
#include "profile/slicer.h"

struct holder {
    uint32_t thread; // the profile's
    uint64_t unseen_kernel;
};

// Zero is empty.
struct books {
    struct ledger ledger;
    VECTOR(struct holder) holders; // for each of its accounts
};

// What must wait until all processes are there.
struct unsettled {
    struct books books;   // of short ones, which lend to each other
    uint64_t first, last; // the real times of the records; 0 if there is none
};

// Zero is empty. It must stay in place.
struct intake {
    struct profile *profile;
    const struct survey *survey;
    const char *experiment;
    struct slicer *slicer; // NULL unless hits are wanted
    struct map metrics;    // by source
    struct off_cpu off_cpu;
    struct unsettled unsettled;
    bool has_passed_over; // an image, as `mpi_data.reading` asks
    // Of the current process.
    struct books books;
    uint32_t first_thread;
    uint64_t accounted; // its CPU time so far
};

// Declares the run's metrics.
void intake_begin(struct intake *intake, struct profile *profile, const struct survey *survey,
                  const char *experiment, struct slicer *slicer);
// Takes the index of its first image, and gives that of the next process's.
size_t intake_add_process(struct intake *intake, size_t first);
// Adds the costs of the short processes.
void intake_settle(struct intake *intake);
void intake_drop(struct intake *intake);
void books_drop(struct books *books);

// A recorded command as a shell would take it.
const char *intake_quote(struct profile *profile, struct bytes command);
// `rank` may be NONE.
void intake_warn_of_damage(struct profile *profile, const char *path, uint32_t rank);
