// What `sonde record` tells the agent, in one environment variable so that it travels whole.
#pragma once

#include <limits.h>

#include "agent/event_spec.h"
#include "base/fixed_text.h"
#include "format/records.h"
#include "mpi/rank.h"

#define SETTINGS_VARIABLE "SONDE_RECORDING"
#define AGENT_FILE "libsonde-agent.so"
#define AGENT_32_FILE "32/" AGENT_FILE       // beside a 64-bit one
#define LOCKS_AGENT_FILE "locks-" AGENT_FILE // also wraps POSIX locks
#define SAMPLER_FILE "sonde-sampler"
#define DECODER_FILE "libsonde-zydis.so"

enum {
    SETTINGS_MAX_PATTERN = 1024,
    SETTINGS_MAX_JOB = 128,
    SETTINGS_MAX_EVENTS = EVENTS_MAX * sizeof(struct event_spec) * 3, // as digits
    SETTINGS_MAX_TEXT =
        3 * PATH_MAX + 2 * SETTINGS_MAX_PATTERN + SETTINGS_MAX_JOB + SETTINGS_MAX_EVENTS + 256,
};

struct settings {
    // These three may change as the program runs.
    enum sampler_kind sampler;
    bool perf_is_fatal; // a seccomp filter kills whoever calls perf_event_open
    bool paused;        // by --paused or by the program

    uint64_t rate;
    uint64_t blocked;          // whether time off the processor is measured too
    uint64_t interception;     // bits of `enum interception`
    uint64_t keep;             // an `enum keep_policy`
    uint64_t file_system_view; // the launcher's `kept_file_system_view`
    uint64_t begin, end;       // of the part to record, since 1970, or 0
    uint64_t toggle_signal;    // or 0
    uint64_t toggle_memory;    // the ID of the switch that it flips
    uint64_t buffer_size;      // of a thread's MPI events
    uint64_t max_size;         // of a process's samples; 0 for the default
    uint64_t founders_parent;  // unless it is 0, its child is recorded whatever `only` says
    char job[SETTINGS_MAX_JOB];
    char only[SETTINGS_MAX_PATTERN];       // empty for all processes
    char experiment[PATH_MAX];             // absolute
    char only_ranks[SETTINGS_MAX_PATTERN]; // a list, or empty
    char mpi_adapter[PATH_MAX];            // absolute, or empty
    char stage[PATH_MAX];                  // the same; see format/staging.h
    uint64_t event_count;
    struct event_spec events[EVENTS_MAX];
};

// Writes "NAME=VALUE" into a buffer of SETTINGS_MAX_TEXT bytes.
void settings_format(const struct settings *settings, char *buffer);
// Reads the variable's value. False if it is malformed.
bool settings_parse(struct settings *settings, const char *value);
// Rewrites, in place, what may change.
void settings_update(const struct settings *settings, char *text);
// Whether two texts differ in no more than that.
bool settings_same_recording(const char *a, const char *b);
// Whether --only and --only-ranks let a program be recorded, by either of its names. Not
// signal-safe.
bool settings_select(const struct settings *settings, const char *name, const char *executable,
                     struct rank rank, uint64_t parent);
