// A profile as an SQLite database. docs/sqlite.md has the schema. The library is loaded only here.
#pragma once

#include "profile/profile.h"

// Writes into a file that is empty. The profile must have its functions and lines.
struct error *sqlite_write(const char *path, const struct profile *profile);
// Fails if the library is not there.
struct error *sqlite_load(void);
