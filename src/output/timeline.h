// One experiment's MPI calls, messages, OpenMP events and sampled stacks, merged in order of time.
// Periods nest within each track. The profile must have been named with NAMING_TIMELINE.
#pragma once

#include "profile/profile.h"

enum track {
    TRACK_CALLS,
    TRACK_STACKS,
    TRACKS
};

enum happening_kind {
    HAPPENING_BEGIN,
    HAPPENING_END,
    HAPPENING_SAMPLE, // before the beginnings and ends that it causes
    HAPPENING_SEND,   // only of a message whose receive follows
    HAPPENING_RECEIVE,
};

// Ranks are counted through all worlds, and so are communicators and messages.
struct happening {
    enum happening_kind kind;
    uint64_t time; // nanoseconds since the run began
    uint32_t thread;
    // Of a period.
    enum track track;
    const char *name;
    uint32_t name_number;              // counts the names, in order of first use
    const struct construct_site *site; // on the track of calls
    bool is_collective;
    uint32_t root; // of that; NONE if it has none
    // Of a sample.
    uint32_t node;
    // Of a message, and the last two of a collective call.
    uint64_t serial, tag;
    uint32_t peer, communicator;
    uint64_t bytes;
};

struct timeline_reader {
    void *context;
    void (*take)(void *context, const struct happening *happening);
    void (*member)(void *context, uint32_t communicator, uint32_t rank); // may be NULL
};

// Returns the time of the end, and adds the replay's warnings to the profile.
uint64_t timeline_play(struct profile *profile, const struct timeline_reader *reader);
// The number of a process's rank, as counted through all worlds; NONE if it is in none.
uint32_t timeline_rank_of(const struct profile *profile, const struct process *process);
// Adds what a process or a thread is called.
void timeline_name_process(struct text *out, const struct profile *profile, uint32_t process);
void timeline_name_thread(struct text *out, const struct profile *profile, uint32_t thread);
