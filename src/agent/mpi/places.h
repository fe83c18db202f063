// The sites from which the program calls MPI. They live for ever, and finding a known one takes no
// lock.
#pragma once

#include "agent/mpi/forms.h"

enum {
    PLACE_SLOT_BITS = 14
};

struct place {
    uint64_t return_address;
    const struct form *form;
    uint32_t number;
    bool is_internal;      // the library calls itself
    uint64_t caller_frame; // as a stack walk finds it
    uint64_t frame;        // of the call, or of a tail call's jump
};

extern const struct place *_Atomic place_slots[1 << PLACE_SLOT_BITS];

// `entry` is the code that the program called. Never NULL: when there is little room left, all
// further sites of a function share one.
const struct place *places_add(const struct form *form, uint64_t return_address, uint64_t entry);

static inline size_t place_slot(const struct form *form, uint64_t return_address)
{
    return (return_address + (uintptr_t)form) * HASH_GOLDEN >> (64 - PLACE_SLOT_BITS);
}

static inline const struct place *places_find(const struct form *form, uint64_t return_address)
{
    for (size_t slot = place_slot(form, return_address);; slot++) {
        const struct place *place =
            atomic_load_explicit(&place_slots[slot % (1 << PLACE_SLOT_BITS)], memory_order_acquire);
        if (!place || (place->return_address == return_address && place->form == form))
            return place;
    }
}
