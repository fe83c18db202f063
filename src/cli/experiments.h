// What the commands that read experiments share.
#pragma once

#include "base/text.h"
#include "profile/naming.h"

// Loads the named experiments, or else the newest in the current directory, saying so.
struct error *experiments_load(struct profile *profile, char *const *names, size_t count,
                               unsigned naming);
// Adds a word to a suggested command, so that the command reads it as an experiment.
void experiments_add_argument(struct text *command, const char *name);
// Adds the run's figures as one sentence.
void experiments_describe(struct text *out, const struct profile *profile);
