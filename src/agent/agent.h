// The agent's life in one process image: its start, forks, and its end.
#pragma once

#include "agent/environment.h"
#include "agent/settings.h"

// Does its work once, and nothing unless `sonde record` set the environment.
void agent_start(void);
// What to hand on to new programs; NULL if the agent has not started.
const struct injection *agent_injection(void);
const struct settings *agent_settings(void);
// Makes the programs that this one starts begin paused, or not.
void agent_pass_on_pause(bool paused);
// Keeps them from perf events.
void agent_pass_on_perf_ban(void);
// False in a child that may share its parent's memory.
bool agent_owns_memory(void);
// Brings the recording up to date before an exit or an exec, and takes it up again after an exec
// failed. Signal-safe; they do nothing in a process that is not being recorded.
void agent_settle(enum image_end how);
void agent_resume(void);
