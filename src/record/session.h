// What running a program and attaching to one have in common: the settings, the experiment's
// directory, and the data file that describes the run.
#pragma once

#include <sys/resource.h>

#include "agent/schedule.h"
#include "base/machine_times.h"
#include "format/writer.h"
#include "record/destination.h"
#include "record/machine.h"
#include "record/record.h"

// Zero at first. It must stay in place.
struct session {
    struct settings settings;
    struct schedule schedule;
    struct destination destination;
    struct job job;
    struct record_maker maker; // zero if another rank made the experiment
    bool is_tentative;         // dropping it now takes the experiment back
    struct data_file file;
    struct stream start, end;
    struct monitor *monitor;    // of --blocked
    struct machine_times times; // when that began
};

// Checks the request against the machine.
struct error *session_configure(struct session *session, const struct record_request *request);
// Makes the experiment, by default under `name`, and starts the clock of --delay and --duration.
// `command` has a NUL after each argument.
struct error *session_begin(struct session *session, const struct record_request *request,
                            const char *name, struct bytes command);
// Once the recording has really started. Gives the experiment's name, which the caller frees.
char *session_keep(struct session *session);
// Measures the time off the processor, if that was asked for, until `session_end`.
void session_watch(struct session *session, const struct record_request *request, pid_t pid);
void session_log(struct session *session, enum record_kind kind, const void *record);
void session_end(struct session *session, uint64_t time, int wait_status,
                 const struct rusage *usage, uint64_t queued);
void session_drop(struct session *session);
// The error for a --sampler that does not work. It consumes `reason`.
struct error *session_refuse_sampler(enum sampler_kind kind, struct error *reason);
