// Starts the external sampler, as a detached helper, for a program that cannot take the agent.
// Signal-safe, and touches only the stack; call with all signals blocked.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/environment.h"

enum handover_moment {
    HANDOVER_AT_EXEC,     // the thread is about to exec
    HANDOVER_AFTER_SPAWN, // the process has just started
    HANDOVER_LATE,        // it has run for a while, and that time is left out
};

// The helper's arguments are the settings' value, the moment, the PID and the thread's ID. It
// writes an int to this descriptor: 0 once it has attached, or an error number.
enum {
    HANDOVER_REPORT = 3
};

// Whether the helper would be adopted by the caller, which might then wait for it for ever, or
// would become the first process of a new PID namespace.
bool handover_would_intrude(void);
// Waits until it has attached. Returns 0 or an error number; `helper` may be NULL.
int handover_start(const struct injection *injection, enum handover_moment moment, pid_t pid,
                   pid_t tid, pid_t *helper);
