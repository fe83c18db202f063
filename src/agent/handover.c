#include "agent/handover.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/settings.h"
#include "base/sys.h"

enum {
    NUMBER_SIZE = 24
};

struct start {
    const char *arguments[5], *environment[2];
    int report[2];
    pid_t helper;
    int error;
};

static bool would_intrude(void)
{
    int reaps = 0;
    SYS(SYS_prctl, PR_GET_CHILD_SUBREAPER, &reaps);
    static const char for_children[] = "/proc/self/ns/pid_for_children";
    struct stat own = {0}, next = {0};
    if (sys_stat(AT_FDCWD, for_children, &next, AT_SYMLINK_NOFOLLOW) == 0) {
        sys_stat(AT_FDCWD, "/proc/self/ns/pid", &own, 0);
        sys_stat(AT_FDCWD, for_children, &next, 0);
    }
    return reaps || sys_getpid() == 1 || own.st_ino != next.st_ino;
}

static void become_helper(void *argument)
{
    struct start *start = argument;
    SYS(SYS_setsid); // out of the reach of the terminal, and of signals to the program's group
    SYS(SYS_dup3, start->report[1], HANDOVER_REPORT, 0);
    SYS(SYS_fcntl, HANDOVER_REPORT, F_SETFD, 0);
    start->error = (int)-SYS(SYS_execve, start->arguments[0], start->arguments, start->environment);
}

// It ends once the helper has answered, which makes that an orphan and no child of the program's.
static void be_intermediary(void *argument)
{
    struct start *start = argument;
    for (int fd = 0; fd <= HANDOVER_REPORT; fd++) // of a copy of the table, which may be full
        sys_close(fd);
    start->error = (int)-SYS(SYS_pipe2, start->report, O_CLOEXEC);
    if (start->error)
        return;
    long helper = sys_clone_and_wait(CLONE_VM | CLONE_VFORK | SIGCHLD, become_helper, start);
    sys_close(start->report[1]);
    if (helper < 0)
        start->error = (int)-helper;
    else if (!start->error && SYS(SYS_read, start->report[0], &start->error, sizeof(int)) <= 0)
        start->error = ENOEXEC;
    if (helper > 0 && start->error)
        SYS(SYS_wait4, helper, NULL, 0, NULL);
    start->helper = (pid_t)helper;
}

static char *spell(char *buffer, uint64_t number)
{
    struct fixed_text text = fixed_text_in(buffer, NUMBER_SIZE);
    fixed_text_add_number(&text, number);
    return buffer;
}

static size_t program_size(const struct injection *injection)
{
    return strlen(injection->directory) + sizeof "/" SAMPLER_FILE;
}

static char *name_program(char *buffer, const struct injection *injection)
{
    struct fixed_text path = fixed_text_in(buffer, program_size(injection));
    fixed_text_add(&path, injection->directory);
    fixed_text_add(&path, "/" SAMPLER_FILE);
    return buffer;
}

bool handover_is_installed(const struct injection *injection)
{
    char program[program_size(injection)];
    return SYS(SYS_faccessat, AT_FDCWD, name_program(program, injection), X_OK) == 0;
}

// The entry by which Sonde's own libraries may have to be found, or NULL.
static char *find_library_path(void)
{
    static const char name[] = "LD_LIBRARY_PATH";
    const char *value = environment_find(environ, name);
    return value ? (char *)value - sizeof name : NULL;
}

int handover_start(const struct injection *injection, pid_t pid, pid_t tid, pid_t *helper)
{
    char numbers[2][NUMBER_SIZE], program[program_size(injection)];
    struct start start = {.arguments = {name_program(program, injection),
                                        injection->settings + sizeof SETTINGS_VARIABLE,
                                        spell(numbers[0], (uint64_t)pid),
                                        spell(numbers[1], (uint64_t)tid)},
                          .environment = {find_library_path()}};
    // With no signal for its end, neither a SIGCHLD handler nor a plain wait learns of it. Nor must
    // a debugger that follows forks.
    long child =
        sys_clone_and_wait(CLONE_VM | CLONE_VFORK | CLONE_UNTRACED, be_intermediary, &start);
    if (child < 0)
        return (int)-child;
    SYS(SYS_wait4, child, NULL, __WCLONE, NULL);
    *helper = start.error ? 0 : start.helper;
    return start.error;
}

int handover_start_for_self(const struct injection *injection, pid_t *helper)
{
    return would_intrude() ? EDEADLK
                           : handover_start(injection, sys_getpid(), sys_gettid(), helper);
}

int handover_spawn(const struct injection *injection, enum unmeasured_reason reason,
                   const char *path, char *const *arguments, char *const *environment,
                   int (*spawn)(void *context, char *const *arguments, char *const *environment),
                   void *context)
{
    enum {
        OWN_WORDS = 7
    };
    size_t argument_count = environment_count(arguments), size = environment_count(environment);
    char number[NUMBER_SIZE], program[program_size(injection)];
    char *words[OWN_WORDS + size + argument_count], *entries[size + 2];
    char **word = words, **entry = entries;
    *word++ = name_program(program, injection);
    *word++ = HANDOVER_EXEC;
    *word++ = (char *)injection->settings;
    *word++ = spell(number, reason);
    *word++ = (char *)path;
    // What is meant for another loader could keep ours from starting.
    for (size_t i = 0; i < size; i++)
        *(strncmp(environment[i], "LD_", 3) == 0 ? word++ : entry++) = environment[i];
    *word++ = "";
    for (size_t i = 0; i < argument_count; i++)
        *word++ = arguments[i];
    *entry++ = find_library_path();
    *word = *entry = NULL;
    return spawn(context, words, entries);
}
