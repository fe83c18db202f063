#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"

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

static bool is_for_child(const struct child *child, const siginfo_t *info)
{
    // The terminal signals the whole group by itself, but tells only the leader of a hangup.
    if (info->si_code > 0)
        return (info->si_signo == SIGHUP || info->si_signo == SIGCONT) ? getsid(0) == getpid()
                                                                       : info->si_signo == SIGALRM;
    return info->si_pid != child->pid && info->si_pid != getpid();
}

int child_wait(const struct child *child, struct rusage *usage)
{
    sigset_t all;
    fill_with_catchable(&all);
    int status = 0;
    while (wait4(child->pid, &status, WNOHANG, usage) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(&all, &info);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (is_for_child(child, &info)) {
            if (info.si_code == SI_QUEUE)
                sigqueue(child->pid, number, info.si_value);
            else
                kill(child->pid, number);
        }
        if (number == SIGTSTP) // or the shell would not get the terminal back
            take_default_action(number);
    }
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
