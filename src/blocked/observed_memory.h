// The code and the stacks of an observed process, which may change at any time.
#pragma once

#include "blocked/sighting.h"
#include "external/image_log.h"

// Zero past `log` at first.
struct observed_memory {
    struct code_files *files;
    struct image_log *log; // gets the modules that walks meet
    struct address_space space;
    uint64_t maps_hash, maps_read_at, maps_cost;
    bool has_other_word_size;
};

// Leaves a sleeping thread's frames in `stack`. False if it woke before they could be read,
// or if the process has another word size.
bool observed_memory_walk(struct observed_memory *memory, struct copied_stack *stack,
                          const struct thread_view *view, const struct sighting *now);
void observed_memory_drop(struct observed_memory *memory);
