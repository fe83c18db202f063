// Finds a module's frames in batches, on several threads. The result does not depend on how many.
#pragma once

#include "profile/frames.h"

// Called by one thread at a time, with bytes of code.
typedef void batches_progress(uint64_t done, uint64_t total);

struct batches_task {
    struct binary *binary;
    uint32_t module;
    unsigned naming;
    struct arena *arena;        // for the result's strings
    batches_progress *progress; // or NULL
};

// Whether its DWARF takes long enough to be worth threads, and the cache.
bool batches_has_much_dwarf(const struct binary *binary);
// These do what `frames_find` does for the places of `given`, and `frames_inspect` for all code.
struct module_frames batches_find(const struct batches_task *task,
                                  const struct module_frames *given);
struct module_frames batches_inspect(const struct batches_task *task);
