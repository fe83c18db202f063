// One call of the program's, while it is measured.
#pragma once

#include "agent/mpi/lane.h"
#include "agent/sync/ticks.h"

// An argument whose upper half may hold anything, as that of an int does.
typedef uint64_t word;

struct mpi_call {
    const struct form *form;
    struct lane *lane;
    uint32_t site;
    bool is_counted, is_traced; // neither is in a pause, when requests are still followed
    uint64_t entered, left;     // ticks
    uint64_t bytes;
    word arguments[1 + FORM_MAX_ARGUMENTS]; // from 1 on; the first stands for those that it lacks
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

// Passes it on to the library.
static inline int call_pass_on(const struct mpi_call *call)
{
    const word *a = call->arguments;
    if (call->form->arity <= 6)
        return ((int (*)(word, word, word, word, word, word))call->form->real)(a[1], a[2], a[3],
                                                                               a[4], a[5], a[6]);
    return ((int (*)(word, word, word, word, word, word, word, word, word, word, word, word,
                     word))call->form->real)(a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                             a[10], a[11], a[12], a[13]);
}

// The same, and times it. True if it succeeded and may be looked into: only then are its arguments
// known to be valid.
bool call_make(struct mpi_call *call, int *result);
