// What can be told of an MPI launcher: from its command, and from inside one of its ranks.
#pragma once

#include "mpi/rank.h"

// The program that `command` is about: its first word, or what that launches.
const char *launch_application(char *const *command);
// A text that all ranks of this job arrive at, and no other job's. The caller frees it.
char *launch_identify(struct rank rank);
