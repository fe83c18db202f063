// Walks a stack. Signal-safe: it neither locks, allocates nor recurses, and checks every read.
#pragma once

#include "unwind/recipe_cache.h"
#include "unwind/stack_memory.h"

struct decoder;

// Code whose frames the walker's user knows. A walk ends before the first of those.
struct generated_code {
    uint64_t start, size;
    bool was_reached, was_interrupted;
    struct registers registers; // of that frame
};

struct walker {
    struct stack_memory memory;
    // The module whose code holds a run-time address, or NULL. It must stay valid for the walk.
    const struct code_module *(*find_module)(struct walker *walker, uint64_t address);
    // Sets the recipe of code without CFI, where it knows better than analysis does. May be NULL.
    void (*know_recipe)(struct walker *walker, const struct code_module *module,
                        uint64_t link_address, struct recipe *recipe);
    struct generated_code *generated; // or NULL
    struct recipe_cache *cache;
    const struct decoder *decoder; // NULL turns instruction analysis off
    // The stack pointer of the thread's first frame lies in this range.
    uint64_t first_frame_low, first_frame_high;
    // Whether no other frame does. Then a first frame needs no CFI; the loader's has none.
    bool first_frame_exact;
    bool starts_at_return; // the first pc is a return address, and no interrupted instruction
    // Whether code without unwind tables may have been called from outside all modules.
    bool expects_unknown_code;
    bool met_unknown_code;     // or may have; walks only set it
    uint64_t last_sp, last_pc; // of the frame at which the last walk ended
};

// Stores the frames, innermost first, and their number. A caller's frame holds an address inside
// its call instruction. Gives STACK_TOO_DEEP when `capacity` is reached.
enum stack_end walk_stack(struct walker *walker, const struct registers *interrupted,
                          uint64_t *frames, size_t capacity, size_t *count);
