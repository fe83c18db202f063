// The part of OpenMP's tool interface that is used, from the specification, version 5.1. Only
// LLVM installs a header for it.
#pragma once

#include <stdint.h>

union ompt_data {
    uint64_t value;
    void *pointer;
};

struct ompt_frame {
    union ompt_data exit_frame, enter_frame;
    int exit_flags, enter_flags;
};

typedef void *ompt_lookup(const char *name);
typedef int ompt_set_callback(int event, void *callback);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, union ompt_data *tool_data);
    void (*finalize)(union ompt_data *tool_data);
    union ompt_data tool_data;
};

enum ompt_event {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_TASK_SCHEDULE = 6,
    OMPT_IMPLICIT_TASK = 7,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_MUTEX_RELEASED = 17,
    OMPT_WORK = 20,
    OMPT_SYNC_REGION = 23,
    OMPT_LOCK_INIT = 24,
    OMPT_LOCK_DESTROY = 25,
    OMPT_MUTEX_ACQUIRE = 26,
    OMPT_MUTEX_ACQUIRED = 27,
    OMPT_NEST_LOCK = 28,
};

enum {
    OMPT_BEGIN = 1,
    OMPT_TASK_INITIAL = 1, // from here on, flags
    OMPT_TASK_EXPLICIT = 4,
    OMPT_TASK_TASKWAIT = 16, // stands for a wait for dependences
    OMPT_PARALLEL_LEAGUE = 0x40000000,
};

enum ompt_sync {
    OMPT_BARRIER_IMPLICIT = 2,
    OMPT_TASKWAIT = 5,
    OMPT_TASKGROUP = 6,
    OMPT_REDUCTION = 7,
    OMPT_BARRIER_IMPLICIT_PARALLEL = 9,
    OMPT_BARRIER_TEAMS = 10,
};

enum ompt_work {
    OMPT_WORK_LOOP = 1,
    OMPT_WORK_SECTIONS,
    OMPT_WORK_SINGLE_EXECUTOR,
    OMPT_WORK_SINGLE_OTHER,
    OMPT_WORK_WORKSHARE,
    OMPT_WORK_DISTRIBUTE,
    OMPT_WORK_TASKLOOP,
    OMPT_WORK_SCOPE,
};

enum ompt_mutex {
    OMPT_LOCK = 1,
    OMPT_TEST_LOCK,
    OMPT_NEST,
    OMPT_TEST_NEST,
    OMPT_CRITICAL,
    OMPT_ATOMIC,
    OMPT_ORDERED,
};

enum ompt_task_status {
    OMPT_TASK_YIELD = 2,
    OMPT_TASK_SWITCH = 7,
    OMPT_TASKWAIT_COMPLETE = 8,
};
