#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sys.h"
#include "record/witness.h"

static void fill_with_catchable(sigset_t *set)
{
    sigfillset(set);
    sigdelset(set, SIGTTIN); // with these, the terminal stops us together with the program
    sigdelset(set, SIGTTOU);
}

void child_prepare(struct child *child)
{
    sigset_t all;
    fill_with_catchable(&all);
    sigprocmask(SIG_BLOCK, &all, &child->original_mask);
    child->original_on_child = signal(SIGCHLD, SIG_DFL); // if it is ignored, there is no status
}

// Shells run text without "#!" as a script, but refuse other files that the kernel does.
static bool is_text(const char *path)
{
    char head[128];
    size_t size = sys_read_text(path, head, sizeof head);
    return strlen(head) == size;
}

int child_start(struct child *child, const char *path, char *const *arguments,
                char *const *environment, bool *forked)
{
    int report[2], error = 0;
    *forked = false;
    if (pipe2(report, O_CLOEXEC))
        return errno;
    child->pid = fork();
    if (child->pid == 0) {
        signal(SIGCHLD, child->original_on_child);
        sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
        execve(path, arguments, environment);
        error = errno;
        if (error == ENOEXEC && is_text(path))
            execvpe(path, arguments, environment);
        _exit(write(report[1], &error, sizeof error) < 0);
    }
    *forked = child->pid > 0;
    error = *forked ? 0 : errno;
    close(report[1]);
    if (*forked && read(report[0], &error, sizeof error) > 0)
        waitpid(child->pid, NULL, 0);
    close(report[0]);
    return error;
}

static void take_default_action(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void pass_on(const struct child *child, const struct witness *witness, const siginfo_t *info)
{
    // Without a witness, only the terminal is known to signal the whole group.
    bool to_group = witness->pid ? witness_also_got(witness, info->si_signo) : info->si_code > 0;
    bool from_us = info->si_code <= 0 && (info->si_pid == child->pid || info->si_pid == getpid());
    if (from_us || (to_group && getpgid(child->pid) == getpgrp()))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(child->pid, info->si_signo, info->si_value);
    else
        kill(child->pid, info->si_signo);
}

// The process group that has our terminal, if a shell with job control started us; else 0.
static pid_t foreground_group(int terminal)
{
    pid_t group = getsid(0) == getpgrp() ? 0 : tcgetpgrp(terminal);
    return group < 0 ? 0 : group;
}

// That shell waits for us to stop before it takes the terminal back. Elsewhere we go on, since
// whoever continues the program may not know of us.
static void stop_with(const struct child *child, int terminal)
{
    pid_t group = foreground_group(terminal);
    if (group != getpgrp() && group != getpgid(child->pid))
        return;
    take_default_action(SIGTSTP);
    if (foreground_group(terminal) == getpgrp()) // a shell as the program has a group of its own
        tcsetpgrp(terminal, group);
}

int child_wait(const struct child *child, struct rusage *usage)
{
    SCOPED(witness) witness = witness_start();
    sigset_t all;
    fill_with_catchable(&all);
    int terminal = sys_open("/dev/tty", O_RDONLY | O_NONBLOCK), status = 0;
    for (pid_t changed; !(changed = wait4(child->pid, &status, WNOHANG | WUNTRACED, usage)) ||
                        (changed > 0 && WIFSTOPPED(status));) {
        if (changed)
            stop_with(child, terminal);
        siginfo_t info;
        if (sigwaitinfo(&all, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        pass_on(child, &witness, &info);
        if (info.si_signo == SIGTSTP && foreground_group(terminal) != getpgrp())
            take_default_action(SIGTSTP);
    }
    sys_close(terminal);
    return status;
}

int child_imitate(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    prctl(PR_SET_DUMPABLE, 0); // a core of ours could overwrite the program's
    signal(WTERMSIG(wait_status), SIG_DFL);
    take_default_action(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status); // a container's first process cannot signal itself
}
