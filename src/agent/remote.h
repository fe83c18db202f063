// An MPI launcher starts a daemon on each other host, through ssh or the like, which passes no
// environment on. So the daemon's command gets the agent put before it. Signal-safe.
#pragma once

#include "agent/environment.h"

// The argument that ends in the daemon's name, if a remote shell will read these; else 0.
size_t remote_find_daemon(char *const *arguments);
// How many bytes `remote_prepare` needs.
size_t remote_size(const char *argument, const struct injection *injection);
void remote_prepare(char *buffer, const char *argument, const struct injection *injection);
