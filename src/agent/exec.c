// The wrappers that start new programs. Each gets the agent or the external sampler, whatever
// environment the caller passed, and inherits the signal state that the caller believes in.
// They may run in a child of vfork, so they allocate nothing but stack.
#include <errno.h>
#include <paths.h>
#include <stdarg.h>
#include <sys/param.h>

#include "agent/agent.h"
#include "agent/handover.h"
#include "agent/interpose.h"
#include "agent/note.h"
#include "agent/recording.h"
#include "agent/remote.h"
#include "agent/signals.h"
#include "base/descriptors.h"
#include "base/gate.h"

struct launch {
    enum {
        BY_PATH,
        BY_SEARCH,
        BY_DESCRIPTOR,
        BY_DIRECTORY
    } how;
    const char *file;
    int fd, flags;
    char *const *arguments;
    // For posix_spawn.
    bool spawns;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    struct shell_call *shell; // for system and popen, which spawn without passing a wrapper
};

struct shell_call {
    const char *command, *mode; // the mode is NULL for system
    int status;
    FILE *stream;
};

// They take `environ`, which can be exchanged only while no other thread might read it.
static bool can_exchange_environment(void)
{
    return recording_is_mine() && !descriptors_have_other_threads();
}

static int call_shell(struct shell_call *call, char *const *environment)
{
    char **original = environ;
    bool exchanges = can_exchange_environment();
    if (exchanges)
        environ = (char **)environment;
    if (call->mode)
        call->stream = REAL(popen)(call->command, call->mode);
    else
        call->status = REAL(system)(call->command);
    if (exchanges)
        environ = original;
    return call->stream || call->status != -1 ? 0 : errno;
}

// Returns an error number, or 0 after a spawn.
static int call_libc(const struct launch *launch, char *const *environment)
{
    if (launch->shell)
        return call_shell(launch->shell, environment);
    if (launch->spawns)
        return (launch->how == BY_SEARCH ? REAL(posix_spawnp) : REAL(posix_spawn))(
            launch->child, launch->file, launch->actions, launch->attributes, launch->arguments,
            environment);
    if (launch->how == BY_DIRECTORY) // older glibc has no wrapper for it
        return (int)-sys_call(SYS_execveat, launch->fd, (long)launch->file, (long)launch->arguments,
                              (long)environment, launch->flags, 0);
    if (launch->how == BY_DESCRIPTOR)
        REAL(fexecve)(launch->fd, launch->arguments, environment);
    else if (launch->how == BY_SEARCH)
        REAL(execvpe)(launch->file, launch->arguments, environment);
    else
        REAL(execve)(launch->file, launch->arguments, environment);
    return errno;
}

static int call_with_signals_exposed(const struct launch *launch, char *const *environment)
{
    if (!launch->spawns)
        agent_settle(IMAGE_REPLACED);
    signals_expose_ignored(true);
    uint64_t mask = signals_expose_mask();
    int error = call_libc(launch, environment);
    signals_expose_ignored(false);
    signals_set_mask(mask);
    if (!launch->spawns)
        agent_resume();
    return error;
}

// Leaves in `path` a name by which this process can open the program.
static void locate(const struct launch *launch, char *path)
{
    struct fixed_text text = fixed_text_in(path, PATH_MAX);
    const char *file = launch->file ? launch->file : "";
    if (launch->how == BY_SEARCH) {
        executable_search(file, environment_find(environ, "PATH"), path);
        return;
    }
    if (launch->how != BY_PATH && launch->fd != AT_FDCWD && *file != '/') {
        fixed_text_add(&text, "/proc/self/fd/");
        fixed_text_add_number(&text, (uint64_t)launch->fd);
        fixed_text_add(&text, *file ? "/" : "");
    }
    fixed_text_add(&text, file);
}

struct verdict {
    const struct launch *launch;
    char *const *environment;
    struct plan plan;
    char name[NAME_MAX + 1]; // the end of the program's path
    struct note note;
};

static bool reaches_twin(const struct launch *launch)
{
    const char *twin = agent_injection()->twin;
    return twin && (!launch->shell || can_exchange_environment()) &&
           SYS(SYS_faccessat, AT_FDCWD, twin, R_OK) == 0;
}

static enum unmeasured_reason classify(struct verdict *verdict, const char *path)
{
    // After a chroot or a change of user the loader would complain of a preload that it lacks.
    if (SYS(SYS_faccessat, AT_FDCWD, agent_injection()->agent, R_OK))
        return UNMEASURED_NO_AGENT;
    // One of a spawn's actions may change the directory, so what is not here may be there.
    if (verdict->launch->actions && *path != '/' && SYS(SYS_faccessat, AT_FDCWD, path, F_OK))
        return UNMEASURED_UNREADABLE;
    enum unmeasured_reason reason =
        executable_classify(executable_behind_loader(path, verdict->launch->arguments),
                            verdict->environment, &verdict->plan.needs);
    return verdict->plan.needs.twin_agent && !reaches_twin(verdict->launch) ? UNMEASURED_FOREIGN
                                                                            : reason;
}

static void judge(void *argument)
{
    struct verdict *verdict = argument;
    char *path = verdict->note.path; // stack is scarce
    locate(verdict->launch, path);
    size_t length = strlen(path), kept = MIN(length, NAME_MAX);
    memcpy(verdict->name, path + length - kept, kept);
    verdict->plan.reason = classify(verdict, path);
    *path = '\0';
}

// Returns 0 or an error number.
static int hand_over(const struct launch *launch, pid_t *helper)
{
    if (launch->spawns) // what is spawned starts the helper
        return launch->shell ? ENOTSUP : handover_is_installed(agent_injection()) ? 0 : ENOENT;
    return handover_start_for_self(agent_injection(), helper);
}

// Returns the external sampler's helper, if one waits for this thread's exec; else 0.
static pid_t prepare(struct verdict *verdict)
{
    const struct launch *launch = verdict->launch;
    struct plan *plan = &verdict->plan;
    uint64_t mask = signals_block_all();
    pid_t helper = 0;
    recording_isolate(judge, verdict);
    plan_choose(plan, agent_settings());
    int error = plan->approach == APPROACH_EXTERNAL ? hand_over(launch, &helper) : 0;
    if (error)
        plan_fall_back(plan, error);
    // Its loader would complain of our preload.
    if (launch->shell && plan->reason == UNMEASURED_FOREIGN && !can_exchange_environment())
        environment_erase_agent(environ, agent_injection());
    if (plan->approach == APPROACH_NONE)
        note_write(&verdict->note,
                   (struct record_unmeasured){.pid = launch->spawns ? 0 : (uint64_t)sys_getpid(),
                                              .reason = plan->reason,
                                              .path = bytes_of(verdict->name),
                                              .error = (uint64_t)plan->error});
    signals_set_mask(mask);
    return helper;
}

static int spawn_instead(void *context, char *const *arguments, char *const *environment)
{
    struct launch launch = *(const struct launch *)context;
    launch.how = BY_PATH;
    launch.file = arguments[0];
    launch.arguments = arguments;
    return call_with_signals_exposed(&launch, environment);
}

// Not inlined, since its buffer would take every exec's stack.
__attribute__((noinline)) static int spawn_for_external_sampler(struct verdict *verdict,
                                                                char *const *environment)
{
    const struct launch *launch = verdict->launch;
    char path[PATH_MAX];
    locate(launch, path);
    if (SYS(SYS_faccessat, AT_FDCWD, path, X_OK)) // the caller must get the error
        return call_with_signals_exposed(launch, environment);
    return handover_spawn(agent_injection(), verdict->plan.reason, path, launch->arguments,
                          environment, spawn_instead, (void *)launch);
}

static int run_after_withdrawal(const struct launch *launch, char *const *environment)
{
    char *words[environment_words(environment, agent_injection())];
    return call_libc(launch, environment_prepare(words, environment, agent_injection(),
                                                 &(struct plan){APPROACH_NONE}));
}

static int run_measured(const struct launch *launch, char *const *environment)
{
    const struct injection *injection = agent_injection();
    struct verdict verdict = {.launch = launch, .environment = environment};
    pid_t helper = prepare(&verdict);
    char *words[environment_words(environment, injection)];
    char **prepared = environment_prepare(words, environment, injection, &verdict.plan);
    if (launch->spawns && verdict.plan.approach == APPROACH_EXTERNAL)
        return spawn_for_external_sampler(&verdict, prepared);
    int error = call_with_signals_exposed(launch, prepared);
    if (error)
        note_take_back(&verdict.note);
    if (helper) // the exec failed
        SYS(SYS_kill, helper, SIGKILL);
    return error;
}

static int run_remote_shell(struct launch launch, size_t daemon, char *const *environment)
{
    size_t count = environment_count(launch.arguments);
    char *arguments[count + 1], command[remote_size(launch.arguments[daemon], agent_injection())];
    memcpy(arguments, launch.arguments, sizeof arguments);
    remote_prepare(command, arguments[daemon], agent_injection());
    arguments[daemon] = command;
    launch.arguments = arguments;
    return run_measured(&launch, environment);
}

static int run(const struct launch *launch, char *const *environment)
{
    if (!agent_injection())
        return call_libc(launch, environment);
    if (gate_is_closed())
        return run_after_withdrawal(launch, environment);
    bool is_launcher = launch->arguments && rank_is_launcher(recording_executable_name());
    size_t daemon = is_launcher ? remote_find_daemon(launch->arguments) : 0;
    return daemon ? run_remote_shell(*launch, daemon, environment)
                  : run_measured(launch, environment);
}

static int exec(struct launch launch, char *const *environment)
{
    errno = run(&launch, environment);
    return -1;
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec((struct launch){.file = path, .arguments = arguments}, environment);
}

EXPORT int execv(const char *path, char *const arguments[])
{
    return exec((struct launch){.file = path, .arguments = arguments}, environ);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec((struct launch){.how = BY_SEARCH, .file = file, .arguments = arguments},
                environment);
}

EXPORT int execvp(const char *file, char *const arguments[])
{
    return exec((struct launch){.how = BY_SEARCH, .file = file, .arguments = arguments}, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return exec((struct launch){.how = BY_DESCRIPTOR, .fd = fd, .arguments = arguments},
                environment);
}

EXPORT int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                    int flags)
{
    return exec(
        (struct launch){
            .how = BY_DIRECTORY, .file = path, .fd = fd, .flags = flags, .arguments = arguments},
        environment);
}

static int exec_list(struct launch launch, const char *first, va_list rest, bool has_environment)
{
    size_t count = 0;
    va_list counted;
    va_copy(counted, rest);
    for (const char *argument = first; argument; argument = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    launch.arguments = arguments;
    return exec(launch, has_environment ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, way, has_environment)                                                     \
    EXPORT int name(const char *file, const char *first, ...)                                     \
    {                                                                                             \
        va_list rest;                                                                             \
        va_start(rest, first);                                                                    \
        int result =                                                                              \
            exec_list((struct launch){.how = (way), .file = file}, first, rest, has_environment); \
        va_end(rest);                                                                             \
        return result;                                                                            \
    }
EXEC_LIST(execl, BY_PATH, false)
EXEC_LIST(execle, BY_PATH, true)
EXEC_LIST(execlp, BY_SEARCH, false)

#define SPAWN(name, way)                                                                       \
    EXPORT int name(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const arguments[],              \
                    char *const environment[])                                                 \
    {                                                                                          \
        return run(&(struct launch){.how = (way),                                              \
                                    .file = file,                                              \
                                    .arguments = arguments,                                    \
                                    .spawns = true,                                            \
                                    .child = child,                                            \
                                    .actions = actions,                                        \
                                    .attributes = attributes},                                 \
                   environment);                                                               \
    }
SPAWN(posix_spawn, BY_PATH)
SPAWN(posix_spawnp, BY_SEARCH)

static struct shell_call run_shell(const char *command, const char *mode)
{
    struct shell_call call = {.command = command, .mode = mode, .status = -1};
    int error =
        run(&(struct launch){.file = _PATH_BSHELL, .spawns = true, .shell = &call}, environ);
    if (error)
        errno = error;
    return call;
}

EXPORT int system(const char *command)
{
    return run_shell(command, NULL).status;
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    return run_shell(command, mode).stream;
}
