// The machine code of the function that a view like `asm` is about.
#pragma once

#include "binary/structure.h"
#include "views/view.h"

// One compiled function. An inlined subject, or one with clones, lies in several.
struct listing {
    uint32_t function;
    struct structure *structure;
    const struct flow *flow;
    struct weights weights; // for each of its operations
};

// Calls `add_rows` for each that holds the subject and has samples.
struct error *listing_each(const struct view_context *context,
                           void (*add_rows)(const struct view_context *context,
                                            const struct listing *listing, void *argument),
                           void *argument);
// The weights of `count` operations from `first` on, as the only place.
struct weights listing_sum(const struct listing *listing, size_t first, size_t count);
