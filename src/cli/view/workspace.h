// What the viewer has in memory. Where the samples fit, one load serves every selection of the tree
// and the timeline. Otherwise the tree comes from the summary, and the timeline from some
// processes.
#pragma once

#include <stdatomic.h>

#include "cli/view/choice.h"
#include "cli/view/loads.h"

enum rack_kind {
    RACK_WHOLE, // without a filter; it is always there
    RACK_TREE,
    RACK_LANES,
    RACK_TRACE,
    RACK_TABLES,
    RACKS
};

struct workspace {
    struct viewed viewed;
    struct rack racks[RACKS];
    _Atomic uint64_t generation; // grows whenever a running program's data has
    pthread_mutex_t refreshing;  // guards the next two
    uint64_t next_refresh, pause;
    uint64_t most_bytes;         // of data that one load may hold
    uint64_t bytes[FOREST_RUNS]; // of the data; RACK_WHOLE guards it
};

static inline size_t workspace_runs(const struct workspace *workspace)
{
    return workspace->viewed.baseline ? 2 : 1;
}

// `viewed` must be set.
struct error *workspace_open(struct workspace *workspace);
// Loads an unfinished experiment again, if enough time has passed. A failure keeps what there is.
void workspace_refresh(struct workspace *workspace);
bool workspace_is_running(const struct load *whole);

// Each gives a hold, which the caller drops whatever the result.
// One whose forest is weighed by the choice.
struct error *workspace_hold_forest(struct workspace *workspace, const struct choice *choice,
                                    struct hold *hold);
// One that has lanes, of all of the choice's threads or, if their profile has a filter, of some.
struct error *workspace_hold_lanes(struct workspace *workspace, const struct choice *choice,
                                   struct hold *hold, const struct lanes **lanes);
// One that has the trace of those same threads, or none if the run has no trace.
struct error *workspace_hold_trace(struct workspace *workspace, const struct choice *choice,
                                   struct hold *hold, const struct traced **traced);
// One as `report` would make it, of the choice's run or, to compare them, of both.
struct error *workspace_hold_report(struct workspace *workspace, const struct choice *choice,
                                    unsigned naming, bool compares, struct hold *hold,
                                    const struct profile **profile);
void workspace_drop(struct workspace *workspace);
