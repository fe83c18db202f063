// What the agent keeps for a thread that calls MPI. Only that thread changes it, but for `written`.
#pragma once

#include "agent/mpi/places.h"
#include "agent/thread.h"

enum {
    LANE_ITEMS = 32,
    LANE_ROUTES = 512,
    LANE_MAX_BLOCKS = 24,
};

struct lane_site {
    struct live_sum *sum;
    // Of its latest event.
    uint64_t sequence, items_hash;
    uint32_t epoch;
};

// Where the messages to a rank of a communicator are counted.
struct route {
    uint64_t key;
    struct live_sum *sum; // NULL for a process of another job
};

struct lane {
    // The call that it is in.
    const struct place *_Atomic place; // NULL outside any
    struct caller caller;
    struct live_sum *_Atomic running; // NULL once its time has been added
    _Atomic uint64_t entered;
    uint64_t polled; // when its latest call ended, if that polls

    handle last_handle;
    struct communicator *last_communicator;
    uint64_t last_generation;

    struct stream events;
    uint64_t last_tick;
    uint32_t epoch;      // changes where a reader must be able to start afresh
    bool lacks_origin;   // the events must name their thread again
    bool has_gap;        // calls were left out since the last event
    uint32_t item_count; // of those that the next event will have
    uint64_t items_hash;
    struct item items[LANE_ITEMS];

    struct thread *thread;
    struct lane *next;
    struct stream sums;
    // Each block is twice as large as the one before.
    struct live_sum *blocks[LANE_MAX_BLOCKS];
    _Atomic uint32_t sum_count;
    struct live_sum spare;   // counts for nobody, when there is no memory
    struct live_sum **peers; // by rank in the world
    uint32_t evictions;
    struct route routes[LANE_ROUTES];
    struct lane_site sites[MPI_MAX_SITES]; // mostly never touched
};

extern THREAD_LOCAL struct lane *lane_current;
extern struct lane *_Atomic lanes; // only grows

// Gives the calling thread its lane; NULL if it is not recorded.
struct lane *lane_enrol(void);
