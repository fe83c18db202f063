// Runs a program under a sampler, or attaches to a process.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "events/definition.h"
#include "format/kept.h"
#include "format/records.h"
#include "record/job.h"

// A front end's part in making the experiment. Of a job's ranks only one calls these, before any
// other can join. Each may be NULL.
struct record_maker {
    struct error *(*check_output)(const char *output);
    void (*on_start)(void *context, const char *experiment); // the program runs by then
    void *context;
};

struct record_request {
    char **command;
    pid_t pid;                 // to attach to instead, or 0
    const char *output;        // NULL for the default name
    const char *stem, *suffix; // of that, around its number; NULL for the usual ones
    uint64_t rate;
    enum sampler_kind sampler;
    const struct event_definition *events;
    size_t event_count;
    enum keep_policy keep;
    const char *only;         // NULL for all processes
    const char *comments;     // one a line; may be NULL
    uint64_t delay, duration; // nanoseconds; 0 for none
    int toggle_signal;        // or 0
    bool may_replace, paused, blocked;
    bool spares_founder;   // so `only` chooses among its descendants
    unsigned interception; // bits of `enum interception`
    uint64_t buffer_size;
    uint64_t max_size;                            // 0 for the default
    const char *only_ranks, *stage, *mpi_adapter; // each may be NULL
    struct record_maker maker;
    // Both tell the user something before the recording starts.
    void (*warn)(const char *message);
    void (*inform)(const char *message);
};

struct record_result {
    char *experiment; // the caller frees it
    int wait_status;
    enum job_ending ending;
    bool measurable; // false if `warn` was told that the program runs untouched
};

// After an error the program has not run, and nothing was written or replaced. All signals are
// left blocked.
struct error *record_run(const struct record_request *request, struct record_result *result);
// The same for `request->pid`. It ends with that process, with --duration, or on a signal.
struct error *record_attach(const struct record_request *request, struct record_result *result);
