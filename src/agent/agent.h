// The agent's life in one process image: its start, forks, and its end.
#pragma once

#include "agent/environment.h"
#include "agent/settings.h"

// Does its work once, and nothing unless `sonde record` set the environment.
void agent_start(void);
// What to hand on to new programs; NULL if the agent has not started.
const struct injection *agent_injection(void);
const struct settings *agent_settings(void);
// Brings the recording up to date before an exit or an exec, and takes it up again after an exec
// failed. Signal-safe; they do nothing in a process that is not being recorded.
void agent_settle(enum image_end how);
void agent_resume(void);

// For a seccomp filter that is about to be installed; all are signal-safe.

// Goes on with the calls of own_calls.h alone, less those for perf events if so told.
void agent_avoid_rare_calls(bool without_perf);
// Ends the recording, and with it every system call of the agent's, in children too. `can_return`
// says whether the filter lets signal handlers return.
void agent_withdraw(bool can_return);
// Returns once no other thread is in the middle of that.
void agent_await_withdrawal(void);
