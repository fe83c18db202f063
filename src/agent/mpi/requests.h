// The requests that are followed, by handle. A library may give a handle out again before the call
// that freed it has returned to us, and gives all requests that are complete at once the same one.
// So a handle may have several entries, and a call takes the newest that is older than itself.
#pragma once

#include <stdatomic.h>

#include "format/mpi.h"
#include "mpi/library.h"

struct request {
    struct request *next;
    handle handle;
    uint64_t serial;
    struct item item; // ITEM_SEND, ITEM_POST or ITEM_COLLECTIVE; else it has no part in the trace
    uint32_t site;    // that gets the bytes which it receives
    int world_peer;   // of a persistent send
    bool is_persistent, is_active;
    bool counts_bytes; // when it is complete, from the status
};

extern _Atomic uint64_t requests_serial; // of the latest
extern _Atomic size_t requests_count;

// Returns the number that the trace knows it by; 0 if there is no room.
uint64_t requests_add(const struct request *model);
// These give a copy, and false if there is none. The first makes a persistent one active.
bool requests_start(handle request, uint32_t site, struct request *copy);
// Makes it inactive, or forgets it if it is not persistent or `is_freed`.
bool requests_end(handle request, uint64_t serial, bool is_freed, struct request *copy);
