// Measures the time that a process and its descendants spend off the processor. It runs in a thread
// of the command, and only reads /proc: no sleeper is signalled, and no perf event is needed.
#pragma once

#include <sys/types.h>

#include "agent/settings.h"
#include "base/error.h"

// Fails, with the reason and the remedy, where this cannot work.
struct error *monitor_check(void);
// `is_new` if the process has only just begun. The caller has all signals blocked, and keeps the
// settings in place. NULL if there is no thread or memory for it.
struct monitor *monitor_start(const struct settings *settings, pid_t pid, bool is_new);
// Writes what is left. It accepts NULL.
void monitor_stop(struct monitor *monitor);
