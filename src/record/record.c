#include "record/record.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/handover.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/experiment.h"
#include "format/explanation.h"
#include "record/child.h"
#include "record/event_choice.h"
#include "record/installation.h"
#include "record/launch.h"
#include "record/machine.h"
#include "record/session.h"
#include "record/stage.h"

// For the external sampler to catch up. It takes this long only while it has other work left.
#define PATIENCE NS_PER_SECOND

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
    if (error == ENOENT && name[strcspn(name, "/ =")] == '=')
        return error_create(ERROR_NO_PROGRAM,
                            "cannot run %s: not found; set a variable before 'sonde record'", name);
    if (error == ENOENT && strchr(name, ' '))
        return error_create(ERROR_NO_PROGRAM,
                            "cannot run %s: not found; check its name, and leave its arguments "
                            "outside the quotes",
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

static struct error *choose_plan(struct plan *plan, const char *path, char *const *arguments,
                                 const struct settings *settings)
{
    *plan = (struct plan){.reason = UNMEASURED_SECCOMP};
    if (!machine_agent_is_fatal())
        plan->reason =
            executable_classify(executable_behind_loader(path, arguments), environ, &plan->needs);
    SCOPED_FREE char *twin = installation_file(AGENT_32_FILE);
    if (plan->needs.twin_agent && access(twin, R_OK))
        plan->reason = UNMEASURED_FOREIGN;
    if (plan->needs.twin_agent && !plan->reason &&
        (settings->sampler == SAMPLER_EXTERNAL ||
         settings->interception & (INTERCEPT_LOCKS | INTERCEPT_TRACE)))
        return error_failure("%s is a 32-bit program, which --locks, --trace and the external "
                             "sampler cannot measure; leave them out",
                             path);
    plan_choose(plan, settings);
    if (settings->sampler == SAMPLER_AUTO || plan->approach != APPROACH_NONE ||
        !unmeasured_needs_external(plan->reason))
        return NULL;
    return error_failure("the sampler '%s' cannot be used: %s cannot take a preloaded library; "
                         "leave out --sampler, or choose 'external'",
                         sampler_names[settings->sampler], path);
}

// Sets `helper` if the plan has the external sampler, and that could start.
static struct error *start_helper(struct plan *plan, const struct injection *injection,
                                  const struct session *session, pid_t child, pid_t *helper)
{
    int error =
        plan->approach == APPROACH_EXTERNAL ? handover_start(injection, child, child, helper) : 0;
    if (!error)
        return NULL;
    if (session->settings.sampler == SAMPLER_EXTERNAL)
        return session_refuse_sampler(SAMPLER_EXTERNAL,
                                      error_failure("%s", explanation_of_external(error)));
    plan_fall_back(plan, error);
    return NULL;
}

static struct error *start_program(const struct record_request *request, const char *path,
                                   const struct session *session, struct plan *plan,
                                   struct child *child)
{
    SCOPED_FREE char *agent = NULL;
    TRY(installation_find_agent(
        request->interception & INTERCEPT_LOCKS ? LOCKS_AGENT_FILE : AGENT_FILE, &agent));
    SCOPED_FREE char *twin = NULL;
    if (plan->needs.twin_agent && !plan->reason)
        TRY(installation_find_agent(AGENT_32_FILE, &twin));
    SCOPED_FREE char *directory = installation_file(".");
    char settings_text[SETTINGS_MAX_TEXT];
    settings_format(&session->settings, settings_text);
    struct injection injection = {agent, directory, settings_text, twin};
    // A recording around this one must not draw this program's samples to itself.
    unsetenv(SETTINGS_VARIABLE);

    // The child waits to hear whether the helper has attached, so it has both environments.
    struct plan fallback = *plan;
    plan_fall_back(&fallback, 0);
    size_t size = environment_words(environ, &injection);
    SCOPED_FREE char **words = NEW_ARRAY(char *, 2 * size);
    char **environments[] = {environment_prepare(words, environ, &injection, plan),
                             environment_prepare(words + size, environ, &injection, &fallback)};
    int failure = child_fork(child, path, request->command, environments, request->toggle_signal);
    if (failure)
        return error_failure("cannot start a process: %s; check 'ulimit -u' and free memory",
                             strerror(failure));
    pid_t helper = 0;
    struct error *error = start_helper(plan, &injection, session, child->pid, &helper);
    if (error) {
        child_abandon(child);
        return error;
    }
    failure = child_release(child, !helper);
    if (failure && helper)
        kill(helper, SIGKILL);
    return failure ? cannot_run(request->command[0], failure, true) : NULL;
}

static void tell_unmeasured(struct session *session, const struct record_request *request,
                            const char *path, const struct plan *plan, pid_t pid)
{
    struct record_unmeasured record = {sys_clock(CLOCK_MONOTONIC), (uint64_t)pid, plan->reason,
                                       bytes_of(path), (uint64_t)plan->error};
    session_log(session, RECORD_UNMEASURED, &record);
    SCOPED_FREE char *why = explanation_of_unmeasured(&record);
    SCOPED_FREE char *message =
        string_format("%s is not measured, and runs untouched: %s", path, why);
    if (!session->job.rank.number) // the others would say the same
        request->warn(message);
}

struct error *record_run(const struct record_request *request, struct record_result *result)
{
    char path[PATH_MAX];
    int missing = executable_search(request->command[0], getenv("PATH"), path);
    if (missing)
        return cannot_run(request->command[0], missing, false);
    SCOPED(session) session = {0};
    TRY(session_configure(&session, request));
    struct child child;
    child_prepare(&child);
    struct plan plan;
    TRY(choose_plan(&plan, path, request->command, &session.settings));
    TRY(event_choice_settle(&session, request, plan.approach == APPROACH_EXTERNAL));

    SCOPED(text) command = {0};
    for (char **word = request->command; *word; word++)
        text_append(&command, *word, strlen(*word) + 1);
    TRY(session_begin(&session, request,
                      launch_application(request->command, rank_find(environ).variable != NULL),
                      (struct bytes){command.chars, command.length}));
    TRY(start_program(request, path, &session, &plan, &child));
    session_watch(&session, request, child.pid);
    result->experiment = session_keep(&session);
    result->measurable = plan.approach != APPROACH_NONE;
    if (!result->measurable)
        tell_unmeasured(&session, request, path, &plan, child.pid);

    struct rusage usage = {0};
    uint64_t queued = 0;
    result->wait_status = child_wait(&child, &session.schedule, &usage, &queued);
    uint64_t ended = sys_clock(CLOCK_MONOTONIC);
    // Other ranks' external samplers may go on for long.
    if (!session.job.identity || plan.approach == APPROACH_EXTERNAL)
        experiment_await_data(session.settings.experiment, PATIENCE);
    struct error *left_behind = stage_sweep(&session.settings);
    if (left_behind)
        request->warn(left_behind->message);
    error_destroy(left_behind);
    session_end(&session, ended, result->wait_status, &usage, queued);
    destination_unlock(&session.destination);
    result->ending = job_leave(&session.job);
    return NULL;
}
