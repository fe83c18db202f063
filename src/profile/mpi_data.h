// What a profile holds of MPI, beside the sites and sums that it shares with OpenMP.
#pragma once

#include "clock/network.h"
#include "format/constructs.h"
#include "profile/filter.h"
#include "profile/instants.h"
#include "profile/trace_index.h"

// The meanings of an encounter's sums at a site of MPI's. At the site without a call, the time is
// that between MPI_Init and MPI_Finalize.
enum {
    MPI_TALLY_COUNT = TALLY_COUNT,
    MPI_TALLY_TIME = TALLY_WAIT,
    MPI_TALLY_BYTES = TALLY_EXEC
};

// The ranks of one MPI_COMM_WORLD.
struct world {
    uint32_t size;
    uint64_t ideal; // see `struct replay_result`; 0 without a replay
};

// The messages from one thread to one rank.
struct traffic {
    uint32_t thread, to;
    uint64_t count, bytes;
};

// One without a `cause_site` has the time for which a thread waited for a rank. The others tell
// what the samples say of that time.
struct wait {
    uint32_t thread, construct;
    enum wait_pattern pattern;
    uint32_t cause_rank, cause_site;
    bool is_estimate;
    uint64_t count, time;
    uint32_t cause_function; // `profile_name_sites` fills it in
};

struct traced_image {
    struct trace_input input;
    uint32_t world, process;
    struct map constructs, threads; // the profile's, by the image's numbers
    bool is_loaded;
};

struct rank_clock {
    uint32_t process;
    struct clock_line line; // against that of the first rank
    enum clock_source source;
    bool is_replayed;
    uint64_t violations;
};

// Whose samples and sums are loaded. The others have only their trace and clock.
enum image_choice {
    READING_ALL_IMAGES,
    READING_LISTED_IMAGES, // by --rank and --process
    READING_NO_IMAGE
};

struct mpi_data {
    // These are set before loading.
    bool keeps_instants, replays;
    bool prefers_summary; // to those two, which are then cleared
    enum image_choice reading;
    struct trace_index *index; // NULL without one
    bool has_clock_file;
    struct clock_pairs clock_file;

    uint32_t module; // NONE without any frame that stands for a call
    uint64_t missing_ranks;
    bool has_chosen_ranks; // and so lacks others on purpose
    bool is_explained;     // a warning says why calls were not seen
    VECTOR(struct world) worlds;
    VECTOR(struct traffic) traffic;
    VECTOR(struct wait) waits;
    VECTOR(struct wait) pooled_waits; // the causes of those that have none; see causes.h
    struct instants instants;
    VECTOR(struct traced_image) traces;
    VECTOR(struct rank_clock) clocks;
    VECTOR(struct ranges) kept_times; // by thread, under --time or --mark
};

void mpi_data_forget_traces(struct mpi_data *data);
void mpi_data_drop(struct mpi_data *data);
