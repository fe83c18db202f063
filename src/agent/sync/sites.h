// The places from which the program calls a runtime. Sites live for ever, and finding a known one
// takes no lock.
#pragma once

#include <stdatomic.h>

#include "agent/sync/runtimes.h"
#include "base/hash.h"
#include "base/lock.h"
#include "format/records.h"

enum {
    SITES_MAX = 16384,
    SITE_SLOT_BITS = 15
};

struct site {
    _Atomic uint64_t return_address; // 0 once its code may have been unloaded
    const struct entry *entry;
    uint64_t detail; // tells apart those of one address, as by the body that is passed
    struct callees callees;
    bool is_measured;
    bool is_from_body; // by a tail call, so that it returns to the runtime
    bool is_tail_call, is_indirect, is_permanent;
    uint32_t number;
    uint64_t frame;    // of the call or the jump; 0 if that is not known
    uint64_t callee;   // the run-time address that it leads to, as far as that is known
    uint64_t function; // the run-time start of the one that holds it
    uint64_t body;     // the same of a region's or a task's body, as far as it is known
    uint64_t body_frame, body_size;
    _Atomic uint64_t closer_frame;
};

extern struct site *_Atomic site_slots[1 << SITE_SLOT_BITS];
// For all rare changes in this folder.
extern struct lock sync_lock;

static inline size_t site_slot(uint64_t return_address, uint64_t detail)
{
    return (return_address + detail) * HASH_GOLDEN >> (64 - SITE_SLOT_BITS);
}

// Signal-safe.
static inline struct site *sites_find(const struct entry *entry, uint64_t return_address,
                                      uint64_t detail)
{
    for (size_t slot = site_slot(return_address, detail);; slot++) {
        struct site *site =
            atomic_load_explicit(&site_slots[slot % (1 << SITE_SLOT_BITS)], memory_order_acquire);
        if (!site ||
            (atomic_load_explicit(&site->return_address, memory_order_acquire) == return_address &&
             site->entry == entry && site->detail == detail))
            return site;
    }
}

// Finds out all about a site that has only the fields up to `is_from_body`, of which `is_measured`
// is a wish, and perhaps `body`. `tail_caller` is that body, if it is known. NULL if there is no
// room.
struct site *sites_add(const struct site *model, uint64_t tail_caller);
// The site of another construct in the same place, or NULL.
struct site *sites_twin(const struct site *site, const struct entry *entry);
// Notes where the first call was made that ended what `site` began.
void sites_note_closer(struct site *site, const struct site *closer);
// After a dlclose.
void sites_forget_unloadable(void);

// These are signal-safe, and want all signals blocked.
void sites_write_all(void);
void sites_note_runtime(uint64_t address);
bool sites_has_runtime(void);
bool sites_is_runtime(uint64_t frame);
uint32_t sites_count(void);
const struct site *sites_numbered(uint32_t number);
// The site of the call that a frame stands for, or NULL.
const struct site *sites_at_frame(uint64_t frame);
// Whether this run-time address lies in a runtime.
bool sites_in_runtime(uint64_t address);

static inline uint64_t site_marker(uint32_t number, enum construct_role role)
{
    return frame_make(FRAME_CONSTRUCT, (uint64_t)number << CONSTRUCT_ROLE_BITS | role);
}
