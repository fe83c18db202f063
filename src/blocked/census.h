// Finds the threads and processes that are born on this machine, without help from their parents.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vector.h"

struct newborn {
    pid_t tid, pid, parent;
    pid_t own_tid; // as it sees itself, which differs in a PID namespace
};

struct census {
    int load_average; // a descriptor, for the last ID that was given out
    pid_t last;
    VECTOR(pid_t) late; // IDs that were given out, but not yet in /proc
    struct map listed;  // the processes of the last full count
};

typedef void census_visitor(void *context, const struct newborn *newborn);

// `first` is the lowest ID that is new.
struct census census_open(pid_t first);
// False if there is no such thread.
bool census_read(pid_t tid, struct newborn *newborn);
// Passes on those that got an ID since the last call. False if some may be missing.
bool census_take_new(struct census *census, census_visitor *visit, void *context);
// Passes on all processes that the last such call did not. This is slow.
void census_take_all(struct census *census, census_visitor *visit, void *context);
void census_drop(struct census *census);
