// The functions of libgomp that are wrapped. All their arguments are integers or pointers, so they
// need no prototypes. tests/test_omp_runtimes.py has the reasons for the others. One is LLVM's,
// whose tool interface does not tell a region's body.
#pragma once

// X(name, version, shape, construct)
// clang-format off
#define GOMP_LOOP_STARTS(X, prefix, version) \
    X(prefix##static_start, version, BEGIN, LOOP) \
    X(prefix##dynamic_start, version, BEGIN, LOOP) \
    X(prefix##guided_start, version, BEGIN, LOOP) \
    X(prefix##runtime_start, version, BEGIN, LOOP)

#define GOMP_LOOPS(X, prefix, version) \
    GOMP_LOOP_STARTS(X, prefix, version) \
    GOMP_LOOP_STARTS(X, prefix##ordered_, version) \
    GOMP_LOOP_STARTS(X, prefix##doacross_, GOMP_4.5) \
    X(prefix##start, GOMP_5.0, BEGIN, LOOP) \
    X(prefix##ordered_start, GOMP_5.0, BEGIN, LOOP) \
    X(prefix##doacross_start, GOMP_5.0, BEGIN, LOOP) \
    X(prefix##nonmonotonic_dynamic_start, GOMP_4.5, BEGIN, LOOP) \
    X(prefix##nonmonotonic_guided_start, GOMP_4.5, BEGIN, LOOP) \
    X(prefix##nonmonotonic_runtime_start, GOMP_5.0, BEGIN, LOOP) \
    X(prefix##maybe_nonmonotonic_runtime_start, GOMP_5.0, BEGIN, LOOP) \
    X(prefix##ordered_static_next, version, NEXT, LOOP) \
    X(prefix##ordered_dynamic_next, version, NEXT, LOOP) \
    X(prefix##ordered_guided_next, version, NEXT, LOOP) \
    X(prefix##ordered_runtime_next, version, NEXT, LOOP)

#define GOMP_COMBINED_LOOPS(X, schedule) \
    X(GOMP_parallel_loop_##schedule, GOMP_4.0, REGION_WITH_LOOP, PARALLEL) \
    X(GOMP_parallel_loop_##schedule##_start, GOMP_1.0, OPEN_WITH_LOOP, PARALLEL)

// The order within a family counts: see `enum lock_family`.
#define GOMP_LOCK_FAMILY(X, SWITCH, kind, KIND, version) \
    SWITCH(omp_set_##kind, version, SET, KIND) \
    X(omp_test_##kind, version, TEST, KIND##_TEST) \
    SWITCH(omp_unset_##kind, version, UNSET, KIND) \
    X(omp_init_##kind, version, COUNT, KIND##_INIT) \
    X(omp_destroy_##kind, version, COUNT, KIND##_DESTROY)

#define GOMP_NEST_LOCKS(X, version) \
    GOMP_LOCK_FAMILY(X, X, nest_lock, NEST_LOCK, version) \
    GOMP_LOCK_FAMILY(X, X, nest_lock_, NEST_LOCK, version)

// Those of `DIRECT` are defined in gomp_locks.c, which counts on their places, and not in assembly.
#define GOMP_TABLE(X, DIRECT) \
    GOMP_LOCK_FAMILY(X, DIRECT, lock, LOCK, OMP_3.0) \
    GOMP_LOCK_FAMILY(X, DIRECT, lock_, LOCK, OMP_3.0) \
    X(GOMP_parallel, GOMP_4.0, REGION, PARALLEL) \
    X(GOMP_parallel_reductions, GOMP_5.0, REGION_WITH_REDUCTIONS, PARALLEL) \
    X(GOMP_parallel_sections, GOMP_4.0, REGION_WITH_SECTIONS, PARALLEL) \
    X(GOMP_parallel_start, GOMP_1.0, OPEN, PARALLEL) \
    X(GOMP_parallel_sections_start, GOMP_1.0, OPEN_WITH_SECTIONS, PARALLEL) \
    X(GOMP_parallel_end, GOMP_1.0, CLOSE, PARALLEL) \
    GOMP_COMBINED_LOOPS(X, static) \
    GOMP_COMBINED_LOOPS(X, dynamic) \
    GOMP_COMBINED_LOOPS(X, guided) \
    GOMP_COMBINED_LOOPS(X, runtime) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, GOMP_4.5, REGION_WITH_LOOP, PARALLEL) \
    X(GOMP_parallel_loop_nonmonotonic_guided, GOMP_4.5, REGION_WITH_LOOP, PARALLEL) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, GOMP_5.0, REGION_WITH_LOOP, PARALLEL) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, GOMP_5.0, REGION_WITH_LOOP, PARALLEL) \
    X(GOMP_barrier, GOMP_1.0, WAIT, BARRIER) \
    X(GOMP_barrier_cancel, GOMP_4.0, WAIT, BARRIER) \
    X(GOMP_critical_start, GOMP_1.0, ENTER, CRITICAL) \
    X(GOMP_critical_end, GOMP_1.0, LEAVE, CRITICAL) \
    X(GOMP_critical_name_start, GOMP_1.0, ENTER_NAMED, CRITICAL) \
    X(GOMP_critical_name_end, GOMP_1.0, LEAVE_NAMED, CRITICAL) \
    X(GOMP_atomic_start, GOMP_1.0, ENTER, ATOMIC) \
    X(GOMP_atomic_end, GOMP_1.0, LEAVE, ATOMIC) \
    X(GOMP_ordered_start, GOMP_1.0, ENTER, ORDERED) \
    X(GOMP_ordered_end, GOMP_1.0, LEAVE, ORDERED) \
    X(GOMP_doacross_wait, GOMP_4.5, WAIT_VARIADIC, ORDERED) \
    X(GOMP_doacross_ull_wait, GOMP_4.5, WAIT_VARIADIC, ORDERED) \
    X(GOMP_single_start, GOMP_1.0, COUNT, SINGLE) \
    X(GOMP_single_copy_start, GOMP_1.0, WAIT, SINGLE) \
    X(GOMP_sections_start, GOMP_1.0, BEGIN, SECTIONS) \
    X(GOMP_sections2_start, GOMP_5.0, BEGIN, SECTIONS) \
    X(GOMP_sections_end_nowait, GOMP_1.0, END, SECTIONS) \
    X(GOMP_sections_end, GOMP_1.0, END_AND_WAIT, BARRIER) \
    X(GOMP_sections_end_cancel, GOMP_4.0, END_AND_WAIT, BARRIER) \
    GOMP_LOOPS(X, GOMP_loop_, GOMP_1.0) \
    GOMP_LOOPS(X, GOMP_loop_ull_, GOMP_2.0) \
    X(GOMP_loop_end_nowait, GOMP_1.0, END, LOOP) \
    X(GOMP_loop_end, GOMP_1.0, END_AND_WAIT, BARRIER) \
    X(GOMP_loop_end_cancel, GOMP_4.0, END_AND_WAIT, BARRIER) \
    X(GOMP_task, GOMP_2.0, TASK, TASK) \
    X(GOMP_taskloop, GOMP_4.5, TASKLOOP, TASKLOOP) \
    X(GOMP_taskloop_ull, GOMP_4.5, TASKLOOP, TASKLOOP) \
    X(GOMP_taskwait, GOMP_2.0, WAIT, TASKWAIT) \
    X(GOMP_taskwait_depend, GOMP_5.0, WAIT, TASKWAIT) \
    X(GOMP_taskgroup_start, GOMP_4.0, BEGIN, TASKGROUP) \
    X(GOMP_taskgroup_end, GOMP_4.0, END_GROUP, TASKGROUP) \
    X(__kmpc_fork_call, VERSION, FORK, PARALLEL) \
    GOMP_LOCK_FAMILY(X, X, lock, LOCK, OMP_1.0) \
    GOMP_LOCK_FAMILY(X, X, lock_, LOCK, OMP_1.0) \
    GOMP_NEST_LOCKS(X, OMP_1.0) \
    GOMP_NEST_LOCKS(X, OMP_3.0)
// clang-format on

// How far a lock's other functions come after the one that sets it.
enum lock_family {
    LOCK_TEST = 1,
    LOCK_UNSET,
    LOCK_INIT,
    LOCK_DESTROY,
    LOCK_FAMILY_SIZE
};
