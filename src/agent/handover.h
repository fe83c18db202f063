// Starts the external sampler, as a detached helper, for a program that cannot take the agent.
// Signal-safe, and touches only the stack.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/environment.h"

// The helper's arguments are the settings' value, a PID and the ID of its thread that will exec.
// It writes an int to this descriptor: 0 once it has attached, or an error number.
enum {
    HANDOVER_REPORT = 3
};

// A spawn has no moment between the fork and the exec, and events that were opened before it would
// stay with the caller and all its later children. So the helper's program is spawned instead, to
// start a helper for itself and then exec. Its arguments are this word, the settings as
// "NAME=VALUE", the reason, the path, the loader's variables, an empty one, and the program's own.
#define HANDOVER_EXEC "--exec"

bool handover_is_installed(const struct injection *injection);
// Waits until the helper has attached to a thread that is about to exec. Returns 0 or an error
// number. Call it with all signals blocked.
int handover_start(const struct injection *injection, pid_t pid, pid_t tid, pid_t *helper);
// The same for the calling thread. It refuses, with EDEADLK, where the caller would adopt the
// helper and might wait for it for ever, or where that would be the first process of a new PID
// namespace.
int handover_start_for_self(const struct injection *injection, pid_t *helper);
// Gives the result of `spawn` on what stands in for the program.
int handover_spawn(const struct injection *injection, enum unmeasured_reason reason,
                   const char *path, char *const *arguments, char *const *environment,
                   int (*spawn)(void *context, char *const *arguments, char *const *environment),
                   void *context);
