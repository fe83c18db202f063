// Runs the program as a child that shares our terminal and process group, and stands in for it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

struct child {
    pid_t pid;
    sigset_t original_mask;
    sighandler_t original_on_child;
};

// Blocks all signals from here on, so that none is lost or ends us halfway.
void child_prepare(struct child *child);
// Returns 0, or the error number of the fork or the exec; `*forked` says which.
int child_start(struct child *child, const char *path, char *const *arguments,
                char *const *environment, bool *forked);
// Passes on the signals that others send us, and returns the wait status.
int child_wait(const struct child *child, struct rusage *usage);
// Ends this process as the child ended, if that was by a signal. Otherwise gives its exit status.
int child_imitate(int wait_status);
