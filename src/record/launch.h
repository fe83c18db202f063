// Finds the application in the command of an MPI launcher.
#pragma once

// The program that `command` is about: its first word, or what that launches.
const char *launch_application(char *const *command);
