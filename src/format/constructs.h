// What the records of OpenMP constructs, POSIX locks and MPI calls have in common. Signal-safe.
// docs/format.md gives the meanings. Values may be added at the end, only.
#pragma once

#include "base/cursor.h"

// clang-format off
#define CONSTRUCTS(X) \
    X(RUNTIME, "runtime") X(IDLE, "idle") X(WORK, "work") X(TEAMS, "teams") X(POSIX, "posix") \
    X(PARALLEL, "parallel") X(BARRIER, "barrier") X(CRITICAL, "critical") X(ATOMIC, "atomic") \
    X(ORDERED, "ordered") X(LOCK, "lock") X(NEST_LOCK, "nest_lock") X(LOCK_TEST, "lock_test") \
    X(NEST_LOCK_TEST, "nest_lock_test") X(LOCK_INIT, "lock_init") \
    X(NEST_LOCK_INIT, "nest_lock_init") X(LOCK_DESTROY, "lock_destroy") \
    X(NEST_LOCK_DESTROY, "nest_lock_destroy") X(SINGLE, "single") X(SECTIONS, "sections") \
    X(LOOP, "loop") X(TASK, "task") X(TASKLOOP, "taskloop") X(TASKWAIT, "taskwait") \
    X(TASKGROUP, "taskgroup") X(MPI, "mpi")
// clang-format on

enum construct {
#define X(NAME, text) CONSTRUCT_##NAME,
    CONSTRUCTS(X)
#undef X
    CONSTRUCT_KINDS,
    // Those before this are no calls. Each has one site, whose number is its own.
    CONSTRUCT_FIRST_CALL = CONSTRUCT_POSIX
};

static inline bool construct_is_omp(uint64_t construct)
{
    return construct > CONSTRUCT_POSIX && construct != CONSTRUCT_MPI;
}

enum site_flag {
    SITE_CLOSES = 1,   // the call ends what another began
    SITE_INDIRECT = 2, // it is through a pointer, perhaps to a function that jumped to the runtime
};

// A FRAME_CONSTRUCT's address is a site's number, shifted, and one of these.
enum construct_role {
    CONSTRUCT_INSIDE, // the thread is in the runtime
    CONSTRUCT_BODY,   // the frames below are the region's or the task's
    CONSTRUCT_JOIN,   // it waits at the end of the region
    CONSTRUCT_ROLE_BITS = 2
};

// The entries of a tallies record. Times are nanoseconds.
enum {
    TALLY_COUNT,
    TALLY_WAIT,
    TALLY_EXEC,
    TALLY_UNTIMED, // how many of the counted ones `exec` only estimates
    TALLY_CONTENDED,
    TALLY_FIELDS
};

// Bits of a run's `interception`.
enum interception {
    INTERCEPT_OMP = 1,
    INTERCEPT_NO_OMP = 2, // neither is set in a run that is older than both
    INTERCEPT_LOCKS = 4,
    INTERCEPT_TRACE = 8,
    INTERCEPT_MPI = 16,
    INTERCEPT_NO_MPI = 32,
    INTERCEPT_SYNC_CLOCKS = 64,
    INTERCEPT_NO_JAVA = 128,
};
