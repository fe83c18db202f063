// Finds the application in the command of an MPI launcher.
#pragma once

#include <stdbool.h>

// The program that `command` is about: its first word, or for ranks what that launches.
const char *launch_application(char *const *command, bool is_rank);
