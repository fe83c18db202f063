// What the commands that read experiments share.
#pragma once

#include "base/text.h"
#include "cli/command.h"
#include "profile/naming.h"
#include "profile/source_file.h"
#include "summary/summary.h"

#define OPTION_SOURCE_MAP                                                    \
    {                                                                        \
        0, "--source-map", "OLD=NEW",                                        \
            "sources that were under OLD are now under NEW; may be repeated" \
    }
#define OPTION_SOURCE_DIR                                                                   \
    {                                                                                       \
        0, "--source-dir", "DIR", "look there for sources that have moved; may be repeated" \
    }
#define OPTION_NO_KERNEL                                                                    \
    {                                                                                       \
        0, "--no-kernel", NULL, "charge the kernel's functions to the code that entered it" \
    }

// Loads the named experiments, or else the newest in the current directory, saying so. Applies
// the profile's filter.
struct error *experiments_load(struct profile *profile, char *const *names, size_t count,
                               unsigned naming);
// Collects the values of the two options above, given their places in the command's table.
struct error *experiments_read_sources(const struct invocation *call, size_t map, size_t directory,
                                       struct source_search *sources);
// Adds a word to a suggested command, so that the command reads it as an experiment.
void experiments_add_argument(struct text *command, const char *name);
// Adds the run's figures as one sentence.
void experiments_describe(struct text *out, const struct profile *profile);
// Says which it is. The caller frees it.
struct error *experiments_find_newest(char **newest);

extern const struct summary_hooks experiments_hooks;
// A limit on the size of files is then an error like a full disk, and not the end.
void experiments_survive_size_limit(void);
