#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sys.h"
#include "external/procfs.h"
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

static void exec_when_told(const struct child *child, int socket, const char *path,
                           char *const *arguments, char **const environments[2])
{
    bool second;
    if (read(socket, &second, sizeof second) != sizeof second)
        _exit(EXIT_FAILURE);
    if (child->toggle) // or it would kill a program that has no agent to catch it
        signal(child->toggle, SIG_IGN);
    signal(SIGCHLD, child->original_on_child);
    sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
    execve(path, arguments, environments[second]);
    int error = errno;
    if (error == ENOEXEC && is_text(path))
        execvpe(path, arguments, environments[second]);
    _exit(send(socket, &error, sizeof error, MSG_NOSIGNAL) < 0);
}

int child_fork(struct child *child, const char *path, char *const *arguments,
               char **const environments[2], int toggle)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return errno;
    child->toggle = toggle;
    child->socket = ends[0];
    child->pid = fork();
    int error = child->pid < 0 ? errno : 0;
    if (child->pid <= 0)
        close(ends[0]);
    if (child->pid == 0)
        exec_when_told(child, ends[1], path, arguments, environments);
    close(ends[1]);
    return error;
}

int child_release(struct child *child, bool with_second_environment)
{
    int error = 0;
    send(child->socket, &with_second_environment, sizeof with_second_environment, MSG_NOSIGNAL);
    if (read(child->socket, &error, sizeof error) > 0)
        waitpid(child->pid, NULL, 0);
    close(child->socket);
    return error;
}

void child_abandon(struct child *child)
{
    close(child->socket);
    waitpid(child->pid, NULL, 0);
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

// Its files in /proc go once it has been waited for.
static pid_t poll_child(pid_t pid, int *status, struct rusage *usage, uint64_t *queued)
{
    char counts[128];
    if (procfs_read(pid, "schedstat", counts, sizeof counts))
        *queued = strtoull(counts + strcspn(counts, " "), NULL, 10);
    return wait4(pid, status, WNOHANG | WUNTRACED, usage);
}

int child_wait(const struct child *child, struct schedule *schedule, struct rusage *usage,
               uint64_t *queued)
{
    SCOPED(witness) witness = witness_start();
    sigset_t all;
    fill_with_catchable(&all);
    int terminal = sys_open("/dev/tty", O_RDONLY | O_NONBLOCK), status = 0;
    for (pid_t changed; !(changed = poll_child(child->pid, &status, usage, queued)) ||
                        (changed > 0 && WIFSTOPPED(status));) {
        if (changed)
            stop_with(child, terminal);
        siginfo_t info;
        if (sigwaitinfo(&all, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        if (info.si_signo == child->toggle)
            schedule_flip(schedule, 0);
        else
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
