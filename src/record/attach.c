// Records a process that is running already.
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "external/external.h"
#include "external/procfs.h"
#include "format/explanation.h"
#include "record/event_choice.h"
#include "record/machine.h"
#include "record/session.h"

static struct error *check_target(pid_t pid)
{
    pid_t process = procfs_status_id(pid, "Tgid");
    if (!process)
        return error_failure("there is no process %d; find its PID with ps or pgrep", pid);
    if (process != pid)
        return error_failure("%d is a thread of process %d; write --pid %d", pid, process, process);
    return pid == getpid() ? error_failure("%d is this very command; name another process", pid)
                           : NULL;
}

static struct error *cannot_attach(pid_t pid, struct error *reason)
{
    struct error *error = error_failure("cannot attach to process %d: %s", pid, reason->message);
    error_destroy(reason);
    return error;
}

// Perf events as such were seen to work.
static struct error *explain_failure(int error)
{
    if (error == ESRCH)
        return error_failure("it has ended; name a running one");
    if (error == EACCES || error == EPERM)
        return error_failure("it belongs to another user, or is set-id or not dumpable; run Sonde "
                             "as its owner or as root");
    return error_failure("%s", explanation_of_external(error));
}

// Returns a descriptor for the signals that end the recording or toggle it.
static int catch_signals(int toggle)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGBUS);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sigemptyset(&set);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, toggle ? toggle : SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&set, numbers[i]);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool is_told_to_stop(int signals, struct session *session)
{
    for (struct signalfd_siginfo info; read(signals, &info, sizeof info) > 0;) {
        if (info.ssi_signo != session->settings.toggle_signal)
            return true;
        schedule_flip(&session->schedule, 0);
    }
    return false;
}

struct error *record_attach(const struct record_request *request, struct record_result *result)
{
    pid_t pid = request->pid;
    TRY(check_target(pid));
    SCOPED(session) session = {0};
    TRY(session_configure(&session, request));
    struct error *refusal = machine_try_sampler(SAMPLER_EXTERNAL, session.settings.perf_is_fatal);
    if (refusal)
        return cannot_attach(pid, refusal);
    TRY(event_choice_settle(&session, request, true));
    char name[TASK_NAME_SIZE + 1], command[IDENTITY_MAX_COMMAND];
    procfs_read(pid, "comm", name, sizeof name);
    size_t size = procfs_read(pid, "cmdline", command, sizeof command);

    int signals = catch_signals(request->toggle_signal);
    TRY(session_begin(&session, request, *string_base_name(name) ? name : "process",
                      (struct bytes){command, size}));
    struct external external;
    int error = external_start(&external, &session.settings, pid, 0);
    if (error)
        return cannot_attach(pid, explain_failure(error));
    *result = (struct record_result){
        .experiment = session_keep(&session), .measurable = true, .ending = JOB_ENDED};
    session_watch(&session, request, pid);
    SCOPED_FREE char *message = string_format("attached to process %d (%s)%s", pid, name,
                                              request->duration ? "" : "; press Ctrl-C to stop");
    request->inform(message);

    while (external_step(&external, signals) && tracker_find_process(external.tracker, pid) &&
           !is_told_to_stop(signals, &session))
        ;
    external_finish(&external);
    session_end(&session, sys_clock(CLOCK_MONOTONIC), 0, &(struct rusage){0}, 0);
    close(signals);
    return NULL;
}
