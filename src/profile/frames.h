// Names sites of one module. Several threads can do so at once, so the results refer to each other
// by indexes of their own, until they join the profile.
#pragma once

#include "binary/structure.h"
#include "profile/profile.h"

struct place {
    uint64_t address;
    uint32_t site;         // the profile's
    uint32_t first, count; // of its frames, outermost first
};

// Zero is empty.
struct module_frames {
    VECTOR(struct place) places;
    VECTOR(struct site) frames;
    VECTOR(struct function) functions;
    VECTOR(struct code_loop) loops;
};

// Fills in all but the places' addresses, which should rise, and sites. `naming` has bits of
// `enum naming`.
void frames_find(struct module_frames *result, struct structure *structure, uint32_t module,
                 unsigned naming, struct arena *arena);
// Makes the places too, in module 0: the pieces' loops if `naming` asks for loops, else their
// starts.
void frames_inspect(struct module_frames *result, struct structure *structure, uint32_t module,
                    const struct piece *pieces, size_t count, unsigned naming, struct arena *arena);
void module_frames_drop(struct module_frames *frames);
