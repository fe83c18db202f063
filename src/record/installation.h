// Finds the agent relative to the running executable, so that an installed tree can move.
#pragma once

#include "base/error.h"

// The full path of a file that is installed beside the agent; the caller frees it.
char *installation_file(const char *name);
// The same for a command that is installed beside this one.
char *installation_command(const char *name);
// A path of the agent that LD_PRELOAD can hold; the caller frees it.
struct error *installation_find_agent(const char *name, char **path);
// The command that builds an adapter for another MPI. The caller frees it.
char *installation_adapter_recipe(void);
