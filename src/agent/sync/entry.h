// A way into a runtime: one of its functions, or one kind of event that it reports.
#pragma once

#include "format/constructs.h"

// What is done around a call.
enum shape {
    SHAPE_COUNT, // it is counted
    SHAPE_WAIT,  // and all its time is waiting
    SHAPE_BEGIN, // it is counted, and timed until a SHAPE_END of the same construct
    SHAPE_NEXT,  // it waits for the turn of what has begun
    SHAPE_END,
    SHAPE_END_AND_WAIT, // and the call is a barrier
    SHAPE_END_GROUP,    // what has begun waits, and then ends
    SHAPE_ENTER,        // it waits for its turn, and is timed until a SHAPE_LEAVE
    SHAPE_ENTER_NAMED,
    SHAPE_LEAVE,
    SHAPE_LEAVE_NAMED,
    SHAPE_SET, // these three are a lock's
    SHAPE_TEST,
    SHAPE_UNSET,
    SHAPE_WAIT_VARIADIC,
    SHAPE_FORK,   // its third argument is noted for the tool
    SHAPE_CLOSE,  // of a region in the old form
    SHAPE_REGION, // this and the rest get a body as their first argument
    SHAPE_REGION_WITH_LOOP,
    SHAPE_REGION_WITH_SECTIONS,
    SHAPE_REGION_WITH_REDUCTIONS,
    SHAPE_OPEN, // the old forms, after which the caller runs the body itself
    SHAPE_OPEN_WITH_LOOP,
    SHAPE_OPEN_WITH_SECTIONS,
    SHAPE_TASK,
    SHAPE_TASKLOOP,
};

struct entry {
    const char *name, *version; // the version is NULL in one that is not libgomp's
    enum shape shape;
    enum construct construct;
};

static inline bool entry_leaves(const struct entry *entry)
{
    return entry->shape == SHAPE_LEAVE || entry->shape == SHAPE_LEAVE_NAMED;
}

static inline bool entry_closes(const struct entry *entry)
{
    return entry_leaves(entry) || entry->shape == SHAPE_END || entry->shape == SHAPE_END_GROUP ||
           entry->shape == SHAPE_UNSET || entry->shape == SHAPE_CLOSE;
}

static inline bool entry_passes_body(const struct entry *entry)
{
    return entry->shape >= SHAPE_REGION;
}
