// How the ranks of a job share one experiment, when each has a `sonde record` of its own. They
// agree through the file system alone, by operations that are atomic on NFS too.
#pragma once

#include "base/error.h"
#include "mpi/rank.h"

// Zero is a recording that is no rank's.
struct job {
    struct rank rank;
    char *identity;
    uint64_t began;  // in real time, if an earlier job may have had the same identity
    char *turn;      // the lock that lets this rank make the experiment, while it has that
    char *directory; // in the experiment, once this rank has its place there
};

// Sets `*joined` to the experiment that another rank has made, which the caller frees. If that is
// NULL, this rank is to make it. `output` may be NULL.
struct error *job_enter(struct job *job, struct rank rank, const char *output, char **joined);
// Lets the others into the experiment that this rank has made.
void job_publish(struct job *job, const char *experiment);

enum job_ending {
    JOB_GOES_ON,
    JOB_ENDED,      // this rank is to tidy up and sum up
    JOB_ENDED_AGAIN // it came after the summary, and is to tidy up
};

enum job_ending job_leave(struct job *job);
void job_drop(struct job *job);
