// Finds the function that a call would have reached without the agent. A process may have several
// OpenMP runtimes, and a caller that got another than its own would compute wrong results.
#pragma once

#include "agent/sync/entry.h"

struct callees {
    void *real;
    void *helper;     // for a lock the function that tries it; for a region, omp_get_num_threads
    void *closer;     // the one that unsets a lock
    uint64_t runtime; // an address in it, the same for all its functions
    bool has_tool_interface;
    bool lock_is_word; // an int, which is 0 when free and 1 when held with no waiter
    bool follows_hint; // since the caller has left no trace
};

// What tells which runtime is meant. Addresses are run-time, and 0 if they are not known.
struct clues {
    uint64_t return_address;
    uint64_t body;        // that is passed to the call, or from which it was a tail call
    uint64_t region_body; // of the region that the thread is in
    uint64_t hint;        // the `runtime` that the thread is most likely to mean
};

// Ends the process as the loader would if there is no such function.
struct callees runtimes_resolve(const struct entry *entry, const struct clues *clues);
// A function of the runtime that holds `address`, or NULL.
void *runtimes_function_beside(uint64_t address, const char *name);
// The next definition after the agent's.
void *runtimes_next_function(const char *name);
