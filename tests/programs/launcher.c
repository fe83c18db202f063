/* Starts a program in one of several ways, and checks that it has no other child.
 * Usage: launcher vfork|spawn|thread|failed|reaper PROGRAM [ARGS] */
#include <pthread.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void *exec_in_thread(void *command)
{
    execv(*(char **)command, command);
    exit(1);
}

static pid_t start(const char *way, char **command)
{
    pid_t child = 0;
    if (strcmp(way, "spawn") == 0)
        CHECK(posix_spawn(&child, *command, NULL, NULL, command, environ) == 0);
    else if ((child = vfork()) == 0) { // NOLINT
        execv(*command, command);
        _exit(1);
    }
    return child;
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    char **command = argv + 2;
    if (strcmp(argv[1], "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, exec_in_thread, command);
        pause();
    } else if (strcmp(argv[1], "reaper") == 0) {
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        exec_in_thread(command);
    } else if (strcmp(argv[1], "failed") == 0) {
        static char too_long[1 << 20];
        memset(too_long, 'x', sizeof too_long - 1);
        CHECK(execl(*command, too_long, NULL) < 0 && errno == E2BIG);
    }
    int status;
    pid_t child = start(argv[1], command);
    CHECK(wait(&status) == child && status == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    return 0;
}
