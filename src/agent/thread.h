// What the agent keeps for each thread. When a thread ends, the next one takes over its memory,
// its chunks and its paths, so a stream of short threads costs little space.
#pragma once

#include "agent/counting.h"
#include "agent/interpose.h"
#include "agent/jvm/jvm.h"
#include "agent/paths.h"
#include "agent/sampler.h"
#include "agent/stack.h"

enum {
    THREAD_NAME_SIZE = 16
};

// What a creating thread hands to the new one.
struct thread_origin {
    void *routine, *argument;
    uint32_t creator; // its number plus 1, or 0
    uint64_t blocked; // those of our signals that it believes blocked
    size_t stack_size;
    struct member *pool; // if an OpenMP runtime starts it
};

// What the sample handler carries from one call to the next.
struct pacing {
    uint64_t weights[WEIGHT_SOURCES]; // of skipped samples, for the next one taken
    uint64_t debt;                    // handler time that the next weights will include
    double phase;                     // see format/budget.h
    int64_t allowance;                // handler time that may still be spent
    bool was_slow;
    uint64_t last_pc, last_time;                // of the perf clock's latest signal
    uint64_t sampled, next_reading, next_flush; // CPU time
};

struct thread {
    struct sampler sampler;
    struct pacing pacing;
    struct stream samples;
    struct paths paths;
    struct stack stack;
    // The exiting thread reads these for all others.
    _Atomic uint64_t own_cpu, helper_cpu, lost, skipped, samplers;
    _Atomic uint64_t kept, dropped;     // the weights of samples, outside pauses and in them
    _Atomic uint64_t cpu_at_last_pause; // when --duration ended, or 0
    uint64_t cpu_at_start;
    _Atomic pid_t tid; // 0 while unused
    uint32_t number;
    char name[THREAD_NAME_SIZE];
    struct thread_origin origin;
    stack_t signal_stack;
    struct member *member; // once it has met OpenMP or a measured lock
    struct lane *lane;     // once it has called MPI
    struct jvm_thread jvm;
    struct thread *next, *next_free;
    struct counting counting; // last, since most of it is never touched
};

extern THREAD_LOCAL struct thread *thread_current;

// Only the owner adds, so this needs no locked instruction.
static inline void thread_count(_Atomic uint64_t *counter, uint64_t more)
{
    uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + more, memory_order_relaxed);
}

// Starts measuring the calling thread, which libc started by itself to run `routine`.
void thread_enter_unannounced(void *routine);

// Runs `work` with all signals blocked, and on the stack of samples, since the program's own may
// have little room left.
void thread_work_apart(void (*work)(void *), void *argument);

// Call all of these with all signals blocked.

// Starts measuring the process's first thread, whose CPU clock read `began` when the agent did.
void thread_begin_first(uint64_t began);
// The same for the one thread of a fork's child.
void thread_begin_forked(uint64_t began);
// A place for a thread that is about to be created; NULL if there is no memory.
struct thread *thread_acquire(void);
void thread_release(struct thread *thread);
// Called by the new thread. `frame` is an address in its outermost frame of ours.
void thread_begin(struct thread *thread, uint64_t frame);
// Records the calling thread's CPU clock, and its name if that changed.
void thread_write_reading(struct thread *thread, bool ended);
// Stops sampling the calling thread and records the clocks of all, before an exit or an exec.
void thread_settle_all(void);
// Stops the samplers of all threads, none of which may be inside the gate.
void thread_stop_all(void);
// After an exec failed.
void thread_resume(void);
