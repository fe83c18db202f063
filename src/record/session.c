#include "record/session.h"

#include <errno.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "blocked/monitor.h"
#include "format/kept.h"
#include "record/event_choice.h"
#include "record/installation.h"
#include "record/machine.h"
#include "record/stage.h"

enum {
    MAX_COMMAND = 16 * 1024,
    RUN_END_SIZE = 80
};

static struct error *check_pattern(const char *option, const char *only)
{
    if (strlen(only) >= SETTINGS_MAX_PATTERN)
        return error_usage("the pattern of %s is too long; keep it under %d bytes", option,
                           SETTINGS_MAX_PATTERN);
    regex_t pattern;
    int code = regcomp(&pattern, only, REG_EXTENDED | REG_NOSUB);
    if (!code) {
        regfree(&pattern);
        return NULL;
    }
    char reason[128];
    regerror(code, &pattern, reason, sizeof reason);
    return error_usage("%s '%s': %s; write an extended regular expression, such as '^cc1'", option,
                       only, reason);
}

struct error *session_refuse_sampler(enum sampler_kind kind, struct error *reason)
{
    struct error *error =
        error_failure("the sampler '%s' cannot be used: %s, or leave out --sampler",
                      sampler_names[kind], reason->message);
    error_destroy(reason);
    return error;
}

static struct error *configure_mpi(struct settings *settings, const struct record_request *request)
{
    settings->buffer_size = request->buffer_size;
    settings->max_size = request->max_size;
    const char *ranks = request->only_ranks ? request->only_ranks : "";
    if (strlen(ranks) >= sizeof settings->only_ranks)
        return error_usage("the list of --only-ranks is too long; keep it under %d bytes, with "
                           "ranges such as 0-63",
                           SETTINGS_MAX_PATTERN);
    snprintf(settings->only_ranks, sizeof settings->only_ranks, "%s", ranks);
    if (request->mpi_adapter && (!realpath(request->mpi_adapter, settings->mpi_adapter) ||
                                 access(settings->mpi_adapter, R_OK))) {
        const char *reason = strerror(errno);
        SCOPED_FREE char *how = installation_adapter_recipe();
        return error_failure("cannot read the adapter %s: %s; build it with: %s",
                             request->mpi_adapter, reason, how);
    }
    return request->stage ? stage_choose(settings, request->stage) : NULL;
}

struct error *session_configure(struct session *session, const struct record_request *request)
{
    struct settings *settings = &session->settings;
    if (request->only)
        TRY(check_pattern(request->spares_founder ? "--descendants" : "--only", request->only));
    if (request->blocked)
        TRY(monitor_check());
    settings->blocked = request->blocked;
    settings->interception = request->interception;
    settings->sampler = request->sampler;
    settings->perf_is_fatal = request->sampler != SAMPLER_TIMER && machine_perf_is_fatal();
    struct error *refusal = request->sampler == SAMPLER_AUTO
                                ? NULL
                                : machine_try_sampler(request->sampler, settings->perf_is_fatal);
    if (refusal)
        return session_refuse_sampler(request->sampler, refusal);
    settings->rate = MIN(request->rate, machine_max_rate());
    if (settings->rate < request->rate) {
        SCOPED_FREE char *message = string_format(
            "a rate of %" PRIu64 " is more than this machine allows; sampling at %" PRIu64,
            request->rate, settings->rate);
        request->warn(message);
    }
    struct utsname names;
    uname(&names);
    snprintf(settings->job, sizeof settings->job, "%s-%d-%" PRIu64, names.nodename, getpid(),
             sys_clock(CLOCK_REALTIME));
    snprintf(settings->only, sizeof settings->only, "%s", request->only ? request->only : "");
    settings->founders_parent = request->spares_founder ? (uint64_t)getpid() : 0;
    TRY(configure_mpi(settings, request));
    settings->file_system_view = kept_file_system_view();
    settings->keep = request->keep;
    settings->paused = request->paused;
    settings->toggle_signal = (uint64_t)request->toggle_signal;
    int error = request->toggle_signal ? schedule_create_toggle(settings) : 0;
    return error ? error_failure("--toggle needs a page of System V shared memory (%s); free some "
                                 "with ipcrm, or use sonde.h",
                                 strerror(error))
                 : NULL;
}

static void start_schedule(struct session *session, const struct record_request *request,
                           uint64_t now)
{
    session->settings.begin = request->delay ? now + request->delay : 0;
    session->settings.end = request->duration ? now + request->delay + request->duration : 0;
    schedule_init(&session->schedule, &session->settings);
}

static struct error *find_destination(struct session *session, const struct record_request *request,
                                      const char *name)
{
    struct rank rank = request->pid ? (struct rank){0} : rank_find(environ);
    SCOPED_FREE char *joined = NULL;
    if (rank.variable)
        TRY(job_enter(&session->job, rank, request->output, &joined));
    if (!joined && request->output && request->maker.check_output)
        TRY(request->maker.check_output(request->output));
    session->maker = joined ? (struct record_maker){0} : request->maker;
    return joined ? destination_join(&session->destination, joined)
                  : destination_create(&session->destination, request->output, request->may_replace,
                                       request->stem ? request->stem : name, request->suffix);
}

struct error *session_begin(struct session *session, const struct record_request *request,
                            const char *name, struct bytes command)
{
    struct settings *settings = &session->settings;
    TRY(find_destination(session, request, name));
    session->is_tentative = true;
    snprintf(settings->experiment, sizeof settings->experiment, "%s",
             session->destination.absolute);
    SCOPED_FREE char *directory = getcwd(NULL, 0);
    struct utsname names;
    uname(&names);
    struct record_run run = {.job = bytes_of(settings->job),
                             .version = bytes_of(SONDE_VERSION),
                             .host = bytes_of(names.nodename),
                             .directory = bytes_of(directory ? directory : ""),
                             .command = {command.chars, MIN(command.size, MAX_COMMAND)},
                             .only = bytes_of(settings->only),
                             .requested_rate = request->rate,
                             .rate = settings->rate,
                             .sampler = settings->sampler,
                             .time = sys_clock(CLOCK_MONOTONIC),
                             .real_time = sys_clock(CLOCK_REALTIME),
                             .attached_pid = (uint64_t)request->pid,
                             .delay = request->delay,
                             .duration = request->duration,
                             .blocked = request->blocked,
                             .interception = request->interception,
                             .only_ranks = bytes_of(settings->only_ranks),
                             .stage = bytes_of(request->stage ? request->stage : ""),
                             .comments = bytes_of(request->comments ? request->comments : "")};
    start_schedule(session, request, run.real_time);
    // The end's chunk is allocated first, in case the disk fills up.
    data_file_create_for_rank(&session->file, settings->experiment, WRITE_BUFFERED,
                              session->job.rank.number);
    stream_init(&session->end, &session->file, STREAM_PROCESS, 0);
    stream_init(&session->start, &session->file, STREAM_PROCESS, 1);
    stream_start_chunk(&session->end, RUN_END_SIZE, run.time);
    session_log(session, RECORD_RUN, &run);
    event_choice_log(session, request);
    if (session->file.error)
        return error_failure("cannot write in %s: %s; choose another place with -o DIR",
                             settings->experiment, strerror(session->file.error));
    return NULL;
}

char *session_keep(struct session *session)
{
    session->is_tentative = false;
    destination_keep(&session->destination);
    if (session->maker.on_start)
        session->maker.on_start(session->maker.context, session->destination.name);
    job_publish(&session->job, session->destination.name);
    return string_copy(session->destination.name);
}

void session_watch(struct session *session, const struct record_request *request, pid_t pid)
{
    session->times = machine_times_read();
    if (!request->blocked)
        return;
    session->monitor = monitor_start(&session->settings, pid, !request->pid);
    if (!session->monitor)
        request->warn("cannot start the thread that finds where others block; check 'ulimit -u' "
                      "and free memory");
}

void session_log(struct session *session, enum record_kind kind, const void *record)
{
    stream_write(&session->start, kind, record, sys_clock(CLOCK_MONOTONIC));
    stream_seal(&session->start);
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

void session_end(struct session *session, uint64_t time, int wait_status,
                 const struct rusage *usage, uint64_t queued)
{
    struct machine_times times = session->times.busy ? machine_times_read() : session->times;
    monitor_stop(session->monitor);
    struct record_run_end end = {.time = time,
                                 .wait_status = (uint64_t)wait_status,
                                 .user_cpu = nanoseconds(usage->ru_utime),
                                 .system_cpu = nanoseconds(usage->ru_stime),
                                 .machine_busy = times.busy - session->times.busy,
                                 .machine_stolen = times.stolen - session->times.stolen,
                                 .preemptions = (uint64_t)usage->ru_nivcsw,
                                 .queued = queued};
    stream_write(&session->end, RECORD_RUN_END, &end, end.time);
    stream_seal(&session->end);
}

void session_drop(struct session *session)
{
    if (session->is_tentative && session->job.directory) // the experiment is the other ranks' too
        unlink(session->file.path);
    else if (session->is_tentative)
        destination_undo(&session->destination);
    job_drop(&session->job);
    data_file_drop(&session->file);
    destination_drop(&session->destination);
}
