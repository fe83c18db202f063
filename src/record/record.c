#include "record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "agent/environment.h"
#include "agent/executable.h"
#include "agent/settings.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/kept.h"
#include "format/writer.h"
#include "record/child.h"
#include "record/destination.h"
#include "record/installation.h"
#include "record/machine.h"

enum {
    MAX_COMMAND = 16 * 1024,
    RUN_END_SIZE = 64
};

// The launcher's own data file. The end's chunk is allocated first, in case the disk fills up.
struct run_log {
    struct data_file file;
    struct stream start, end;
};

static struct error *check_pattern(const char *only)
{
    if (strlen(only) >= SETTINGS_MAX_PATTERN)
        return error_usage("the pattern of --only is too long; keep it under %d bytes",
                           SETTINGS_MAX_PATTERN);
    regex_t pattern;
    int code = regcomp(&pattern, only, REG_EXTENDED | REG_NOSUB);
    if (!code) {
        regfree(&pattern);
        return NULL;
    }
    char reason[128];
    regerror(code, &pattern, reason, sizeof reason);
    return error_usage("--only '%s': %s; write an extended regular expression, such as '^cc1'",
                       only, reason);
}

static struct error *cannot_run(const char *name, int error, bool exists)
{
    if (error == ENOENT && exists)
        return error_create(ERROR_NO_PROGRAM,
                            "cannot run %s: its interpreter or loader was not found; check its "
                            "'#!' line (and its line endings), or rebuild it here",
                            name);
    if (error == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        return error_create(ERROR_NO_PROGRAM,
                            "cannot run %s: not found in PATH; write ./%s for the one here", name,
                            name);
    if (error == ENOENT || error == ENOTDIR)
        return error_create(ERROR_NO_PROGRAM, "cannot run %s: not found; check its name and PATH",
                            name);
    struct stat status;
    if (stat(name, &status) == 0 && S_ISDIR(status.st_mode))
        return error_create(ERROR_NOT_EXECUTABLE,
                            "cannot run %s: it is a directory; name a program", name);
    return error_create(ERROR_NOT_EXECUTABLE, "cannot run %s: %s; %s", name, strerror(error),
                        error == EACCES ? "make it executable with chmod +x"
                                        : "name a program for this machine");
}

static struct error *choose_settings(const struct record_request *request,
                                     struct settings *settings)
{
    settings->sampler = request->sampler;
    settings->perf_is_fatal = request->sampler != SAMPLER_TIMER && machine_perf_is_fatal();
    struct error *refusal = request->sampler == SAMPLER_AUTO
                                ? NULL
                                : machine_try_sampler(request->sampler, settings->perf_is_fatal);
    if (refusal) {
        struct error *error =
            error_failure("the sampler '%s' cannot be used: %s, or leave out --sampler",
                          sampler_names[request->sampler], refusal->message);
        error_destroy(refusal);
        return error;
    }
    settings->rate = MIN(request->rate, machine_max_rate());
    if (settings->rate < request->rate) {
        SCOPED_FREE char *message = string_format(
            "a rate of %" PRIu64 " is more than this machine allows; sampling at %" PRIu64,
            request->rate, settings->rate);
        request->warn(message);
    }
    settings->file_system_view = kept_file_system_view();
    struct utsname names;
    uname(&names);
    snprintf(settings->job, sizeof settings->job, "%s-%d-%" PRIu64, names.nodename, getpid(),
             sys_clock(CLOCK_REALTIME));
    snprintf(settings->only, sizeof settings->only, "%s", request->only ? request->only : "");
    return NULL;
}

static struct error *log_start(struct run_log *log, const struct record_request *request,
                               const struct settings *settings)
{
    SCOPED(text) command = {0};
    for (char **word = request->command; *word; word++)
        text_append(&command, *word, strlen(*word) + 1);
    SCOPED_FREE char *directory = getcwd(NULL, 0);
    struct utsname names;
    uname(&names);
    struct record_run run = {.job = bytes_of(settings->job),
                             .version = bytes_of(SONDE_VERSION),
                             .host = bytes_of(names.nodename),
                             .directory = bytes_of(directory ? directory : ""),
                             .command = {command.chars, MIN(command.length, MAX_COMMAND)},
                             .only = bytes_of(settings->only),
                             .requested_rate = request->rate,
                             .rate = settings->rate,
                             .sampler = settings->sampler,
                             .time = sys_clock(CLOCK_MONOTONIC),
                             .real_time = sys_clock(CLOCK_REALTIME)};
    data_file_create(&log->file, settings->experiment, WRITE_BUFFERED);
    stream_init(&log->end, &log->file, STREAM_PROCESS, 0);
    stream_init(&log->start, &log->file, STREAM_PROCESS, 1);
    stream_start_chunk(&log->end, RUN_END_SIZE, run.time);
    stream_write(&log->start, RECORD_RUN, &run, run.time);
    stream_seal(&log->start);
    if (log->file.error)
        return error_failure("cannot write in %s: %s; choose another place with -o DIR",
                             settings->experiment, strerror(log->file.error));
    return NULL;
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

static void log_end(struct run_log *log, int wait_status, const struct rusage *usage)
{
    struct record_run_end end = {.time = sys_clock(CLOCK_MONOTONIC),
                                 .wait_status = (uint64_t)wait_status,
                                 .user_cpu = nanoseconds(usage->ru_utime),
                                 .system_cpu = nanoseconds(usage->ru_stime)};
    stream_write(&log->end, RECORD_RUN_END, &end, end.time);
    stream_seal(&log->end);
}

static struct error *start_program(const struct record_request *request, const char *path,
                                   const struct injection *injection, bool with_agent,
                                   struct child *child)
{
    // A recording around this one must not draw this program's samples to itself.
    unsetenv(SETTINGS_VARIABLE);
    SCOPED_FREE char **words = NEW_ARRAY(char *, environment_words(environ, injection));
    bool forked;
    int error = child_start(child, path, request->command,
                            environment_prepare(words, environ, injection, with_agent), &forked);
    if (error && !forked)
        return error_failure("cannot start a process: %s; check 'ulimit -u' and free memory",
                             strerror(error));
    return error ? cannot_run(request->command[0], error, true) : NULL;
}

static void log_unmeasured(struct run_log *log, const struct record_request *request,
                           const char *path, enum unmeasured_reason reason, pid_t pid)
{
    struct record_unmeasured record = {.time = sys_clock(CLOCK_MONOTONIC),
                                       .pid = (uint64_t)pid,
                                       .reason = reason,
                                       .path = bytes_of(path)};
    stream_write(&log->start, RECORD_UNMEASURED, &record, record.time);
    stream_seal(&log->start);
    SCOPED_FREE char *message = string_format("%s is not measured, and runs untouched: %s", path,
                                              unmeasured_explanation(reason));
    request->warn(message);
}

struct error *record_run(const struct record_request *request, struct record_result *result)
{
    if (request->only)
        TRY(check_pattern(request->only));
    char path[PATH_MAX];
    int missing = executable_search(request->command[0], getenv("PATH"), path);
    if (missing)
        return cannot_run(request->command[0], missing, false);
    SCOPED_FREE char *agent = NULL;
    TRY(installation_find_agent(&agent));
    struct settings settings = {0};
    TRY(choose_settings(request, &settings));

    struct child child;
    child_prepare(&child);
    SCOPED(destination) destination = {0};
    TRY(destination_create(&destination, request->output, request->may_replace,
                           request->command[0]));
    snprintf(settings.experiment, sizeof settings.experiment, "%s", destination.absolute);
    char settings_text[SETTINGS_MAX_TEXT];
    settings_format(&settings, settings_text);
    enum unmeasured_reason reason = executable_classify(path, environ);
    struct run_log log;
    struct error *error = log_start(&log, request, &settings);
    if (!error)
        error = start_program(request, path, &(struct injection){agent, settings_text}, !reason,
                              &child);
    if (error) {
        destination_undo(&destination);
        return error;
    }
    if (reason)
        log_unmeasured(&log, request, path, reason, child.pid);
    destination_keep(&destination);

    struct rusage usage = {0};
    result->wait_status = child_wait(&child, &usage);
    log_end(&log, result->wait_status, &usage);
    result->experiment = string_copy(destination.name);
    result->measurable = !reason;
    return NULL;
}
