// Gives numbers to call paths, and writes each when it is first met. One writer; signal-safe.
#pragma once

#include "format/writer.h"

struct paths {
    struct stream stream;
    uint32_t last_number;
    struct path_entry *entries; // a hash table from a parent and a frame to a number
    size_t count, capacity;
    // The previous stack, root first. Neighbouring samples share most of it.
    struct path_step *trail;
    size_t trail_length, trail_capacity;
};

// Starts afresh in `file`. `paths` is zero, or was used before.
void paths_init(struct paths *paths, struct data_file *file, uint32_t writer);
// The number of a stack, given innermost first; 0 if it could not be written.
uint32_t paths_intern(struct paths *paths, const uint64_t *frames, size_t count, uint64_t time);
// The same for more frames inside those of `path`, or for as many as could be written.
uint32_t paths_extend(struct paths *paths, uint32_t path, const uint64_t *frames, size_t count,
                      uint64_t time);
void paths_drop(struct paths *paths);
