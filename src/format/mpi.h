// What the records of MPI calls hold. Signal-safe. docs/format.md gives the meanings. Values may be
// added at the end, only.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/hash.h"

enum {
    MPI_FIRST_SITE = 16384, // the number, among all sites, of what MPI's records call site 0
    MPI_MAX_SITES = 8192,
};

// What a call may wait for.
enum call_kind {
    CALL_OTHER,
    CALL_SETUP, // it lies outside the run's time
    CALL_SEND,
    CALL_RECEIVE,
    CALL_COMPLETION,
    CALL_BARRIER,
    CALL_ALL_TO_ALL,
    CALL_ONE_TO_ALL,
    CALL_ALL_TO_ONE,
    CALL_CREATE,
    CALL_FENCE,
    CALL_FINALIZE, // it lies outside the run's time too
    CALL_KINDS
};

// `name` is what follows "MPI_".
static inline bool call_is_poll(const char *name, size_t size)
{
    static const char names[][20] = {"Test",   "Testany", "Testall",           "Testsome",
                                     "Iprobe", "Improbe", "Request_get_status"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == size && memcmp(names[i], name, size) == 0)
            return true;
    return false;
}

// The key of a sum is a number, shifted, and one of these.
enum sum_type {
    SUM_OF_SITE,
    SUM_OF_PEER,
    SUM_OF_SPAN,
    SUM_TYPE_BITS = 2
};

enum {
    SUM_COUNT,
    SUM_TIME,
    SUM_BYTES,
    SUM_FIELDS
};

// A chunk of STREAM_SUMS is an array of these, which change in place. Times are ticks.
struct live_sum {
    uint64_t key, thread;
    _Atomic uint64_t values[SUM_FIELDS];
    uint64_t written[SUM_FIELDS]; // the part that records hold
};

_Static_assert(sizeof(struct live_sum) == 64, "the layout is part of the format");

// An entry of STREAM_EVENTS starts with a number, shifted, and one of these.
enum entry_form {
    ENTRY_BARE,
    ENTRY_AS_BEFORE, // with the items of the chunk's latest ENTRY_WITH_ITEMS of that site
    ENTRY_WITH_ITEMS,
    ENTRY_CONTROL,
    ENTRY_FORM_BITS = 2
};

enum entry_control {
    CONTROL_ORIGIN,
    CONTROL_GAP,
    CONTROL_ITEMS_AHEAD,
};

// An item starts with a request's number, shifted, and one of these.
enum item_type {
    ITEM_DONE, // this one has no further fields
    ITEM_SEND,
    ITEM_POST,
    ITEM_RECEIVE,
    ITEM_PROBE,
    ITEM_COLLECTIVE,
    ITEM_TYPE_BITS = 3
};

// A collective's `peer`. In an intercommunicator, the others of the root's group have no root.
enum {
    ROOT_NONE,
    ROOT_IS_SELF,
    ROOT_FIRST_OTHER // plus its rank
};

struct item {
    enum item_type type;
    uint64_t request; // 0 if the call itself completes it
    uint64_t communicator;
    uint64_t peer, tag; // each plus 1, or 0 for any; a collective has its root and its sequence
    uint64_t bytes;
};

// One reading of the difference between two clocks, in nanoseconds.
struct clock_point {
    int64_t time;   // by this clock
    int64_t offset; // this clock less the other
    int64_t round_trip;
};

// Processes with the same key read the same clock.
static inline uint64_t clock_key(const char *boot_id, uint64_t time_offset)
{
    return XXH64(boot_id, strlen(boot_id), time_offset);
}
