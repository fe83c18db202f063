// Gives each communicator an ID that all of its ranks arrive at by themselves, since Sonde sends no
// message. It follows from the parent's ID and the number of calls that made children of that.
#pragma once

#include "agent/mpi/call.h"

struct communicator {
    struct communicator *next;
    handle handle;
    struct record_communicator record;
    uint64_t children, collectives; // so far
};

// Grows whenever one is forgotten.
extern _Atomic uint64_t communicators_generation;

// After MPI_Init.
void communicators_start(bool are_traced);
// Any that is valid. Never NULL.
struct communicator *communicators_look_up(handle comm);
// NULL unless it was seen before. A window is known as a copy of its communicator.
struct communicator *communicators_known(handle comm);
// After a call that has made one.
void communicators_note_new(const struct mpi_call *call);
// Before a call that frees it.
void communicators_forget(handle comm);
// Where the messages to a rank of it are counted; NULL for a process of another job.
struct live_sum *communicators_route(struct lane *lane, const struct communicator *communicator,
                                     int rank);
// These two are of the world; the first gives -1 for a process of another job.
int communicators_translate(const struct communicator *communicator, int rank);
struct live_sum *communicators_sum_of(struct lane *lane, int world_rank);

static inline struct communicator *communicators_find(struct lane *lane, handle comm)
{
    uint64_t generation = atomic_load_explicit(&communicators_generation, memory_order_relaxed);
    if (__builtin_expect(lane->last_handle != comm || lane->last_generation != generation, false)) {
        lane->last_communicator = communicators_look_up(comm);
        lane->last_handle = comm;
        lane->last_generation = generation;
    }
    return lane->last_communicator;
}
