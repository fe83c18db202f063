#include "record/witness.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"

// Whoever signals "sonde" by name must not hit the witness, or the program would get nothing.
static void take_another_name(void)
{
    static const char name[] = "signal-witness";
    char command[SYS_LEAST_PAGE];
    size_t size = sys_read_text("/proc/self/cmdline", command, sizeof command);
    prctl(PR_SET_NAME, name);
    memset(program_invocation_name, 0, size);
    if (size >= sizeof name)
        memcpy(program_invocation_name, name, sizeof name);
}

static void answer(int socket)
{
    for (int number; read(socket, &number, sizeof number) == sizeof number;) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, number);
        bool got = sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
        send(socket, &got, sizeof got, MSG_NOSIGNAL);
    }
}

struct witness witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return (struct witness){0};
    // Not fork: that would have a recording around this one count the witness as a process.
    pid_t pid = (pid_t)SYS(SYS_clone, SIGCHLD);
    if (pid == 0) {
        close(ends[0]);
        take_another_name();
        answer(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    return (struct witness){pid < 0 ? 0 : pid, ends[0]};
}

bool witness_also_got(const struct witness *witness, int number)
{
    bool got = false;
    return witness->pid && send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(witness->socket, &got, sizeof got) > 0 && got;
}

void witness_drop(struct witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
}
