// Questions about files by their paths. For the commands.
#pragma once

#include <stdbool.h>

// Both give false if either is missing.
bool files_are_same(const char *path, const char *other);
bool files_is_smaller(const char *path, const char *other);
// Lets this process open as many as its hard limit allows.
void files_allow_many(void);
