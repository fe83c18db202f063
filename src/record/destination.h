// The directory that a recording goes to. Nothing is lost until the program has really started.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct destination {
    char *name;     // as the user would type it
    char *absolute; // for the agent
    bool replaces;  // an earlier experiment, which lies aside
    int lock;       // on the directory, so that no other recording replaces it; -1 if none
};

// `name` is NULL for the next free "PROGRAM.N.sonde"; `suffix` is NULL for that ending.
struct error *destination_create(struct destination *destination, const char *name,
                                 bool may_replace, const char *program, const char *suffix);
// One that another rank of the job has made.
struct error *destination_join(struct destination *destination, const char *name);
// Deletes the earlier experiment, and lets other ranks join.
void destination_keep(struct destination *destination);
// Deletes the new experiment, and puts the earlier one back.
void destination_undo(struct destination *destination);
void destination_unlock(struct destination *destination);
void destination_drop(struct destination *destination);

// These two are for an experiment whose recording has ended. What a user put into one stays.
void destination_remove(const char *name);
// Replaces the experiment `to`, or makes it. `extra` names a further file that goes along.
struct error *destination_move(const char *from, const char *to, const char *extra);
