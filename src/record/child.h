// Runs the program as a child that shares our terminal and process group, and stands in for it.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>

#include "agent/schedule.h"

struct child {
    pid_t pid;
    int socket, toggle;
    sigset_t original_mask;
    sighandler_t original_on_child;
};

// Blocks all signals from here on, so that none is lost or ends us halfway.
void child_prepare(struct child *child);
// Makes a child that waits before its exec, and ignores `toggle` unless that is 0. It then takes
// one of two environments. Returns 0 or an error number.
int child_fork(struct child *child, const char *path, char *const *arguments,
               char **const environments[2], int toggle);
// Lets it go on. Returns 0 or the error number of the exec.
int child_release(struct child *child, bool with_second_environment);
void child_abandon(struct child *child);
// Passes on the signals that others send us, but for the toggle, and returns the wait status.
// `queued` gets the nanoseconds for which its first thread waited for a processor, or 0.
int child_wait(const struct child *child, struct schedule *schedule, struct rusage *usage,
               uint64_t *queued);
// Ends this process as the child ended, if that was by a signal. Otherwise gives its exit status.
int child_imitate(int wait_status);
