// One call of the program's, while it is measured.
#pragma once

#include "agent/mpi/sums.h"
#include "agent/mpi/world.h"
#include "agent/sync/ticks.h"

enum {
    POLLS_IN_MICROSECOND = 5
};

// An argument whose upper half may hold anything, as that of an int does.
typedef uint64_t word;

// What is read before a call, since another thread may free its type or communicator meanwhile.
struct foresight {
    uint64_t volume, communicator;
    struct live_sum *route;
};

struct mpi_call {
    const struct form *form;
    struct lane *lane;
    uint32_t site;
    bool is_counted, is_traced; // neither is in a pause, when requests are still followed
    uint64_t entered, left;     // ticks
    uint64_t bytes;
    const struct foresight *foreseen; // NULL unless several threads may be in MPI at once
    word *arguments; // where they were caught, since a copy would have to wait for those stores
};

static inline bool call_has(const struct mpi_call *call, enum role role)
{
    return call->form->places[role] != 0;
}

static inline word call_word(const struct mpi_call *call, enum role role)
{
    return call->arguments[call->form->places[role]];
}

static inline int call_int(const struct mpi_call *call, enum role role)
{
    return (int)call_word(call, role);
}

static inline handle call_comm(const struct mpi_call *call)
{
    return handle_narrow(call_word(call, ROLE_COMM), mpi.abi.comm_size);
}

int call_pass_on_many(const struct mpi_call *call);

// Passes it on to the library.
static inline int call_pass_on(const struct mpi_call *call)
{
    const word *a = call->arguments;
    if (__builtin_expect(call->form->arity > REGISTER_ARGUMENTS + 1, false))
        return call_pass_on_many(call);
    word seventh = a[call->form->arity > REGISTER_ARGUMENTS ? form_place(7) : 0];
    return ((int (*)(word, word, word, word, word, word, word))call->form->real)(
        a[1], a[2], a[3], a[4], a[5], a[6], seventh);
}

static inline void call_begin_timing(struct mpi_call *call)
{
    struct lane *lane = call->lane;
    struct live_sum *sum = call->is_counted ? sums_of_site(lane, call->site) : NULL;
    if (sum) // first, since the call may never return
        thread_count(&sum->values[SUM_COUNT], 1);
    call->entered = ticks_now();
    // Between the turns of a loop that only polls there is nothing but Sonde's own work.
    if (call->form->polls &&
        call->entered - lane->polled < ticks_per_microsecond / POLLS_IN_MICROSECOND)
        call->entered = lane->polled;
    atomic_store_explicit(&lane->entered, call->entered, memory_order_relaxed);
    atomic_store_explicit(&lane->running, sum, memory_order_release);
}

static inline void call_end_timing(struct mpi_call *call)
{
    struct lane *lane = call->lane;
    call->left = ticks_now();
    // A coroutine may have moved to another thread, and a callback may have forked.
    if (__builtin_expect(lane != lane_current, false))
        call->is_counted = call->is_traced = false;
    lane->polled = call->form->polls ? call->left : 0;
    atomic_store_explicit(&lane->running, NULL, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    if (call->is_counted)
        thread_count(&lane->sites[call->site].sum->values[SUM_TIME],
                     ticks_between(call->entered, call->left));
}

// Passes it on and times it. True if it succeeded and may be looked into: only then are its
// arguments known to be valid.
static inline __attribute__((always_inline)) bool call_make(struct mpi_call *call, int *result)
{
    call_begin_timing(call);
    *result = call_pass_on(call);
    call_end_timing(call);
    return !*result && call->lane == lane_current &&
           atomic_load_explicit(&world_is_open, memory_order_relaxed);
}
