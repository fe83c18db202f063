// How to get from a frame to its caller's, in a few words. Signal-safe.
#pragma once

#include "unwind/cfi.h"

enum recipe_kind {
    RECIPE_NONE, // nothing is known about the code
    // The CFA is sp or fp plus `offset`, the return address is saved at an offset from it (on x86,
    // just below), and fp is either unchanged or saved in that way. Nearly all frames are like
    // this.
    RECIPE_SIMPLE,
    RECIPE_GENERAL,
    RECIPE_INTERPRET, // too involved for a recipe: follow the CFI each time
    RECIPE_OUTERMOST, // there is no caller
    RECIPE_SWITCH,    // the caller is on another stack, and nothing says where
    RECIPE_SIGNAL,    // a handler returns here, and the "caller" is what the signal interrupted
    RECIPE_CONTEXT,   // the same, with the kernel's mcontext_t at sp plus `offset`
};

enum saved_how {
    SAVED_SAME,
    SAVED_AT_CFA,      // stored at the CFA plus `offset`
    SAVED_AT_REGISTER, // stored at `base` plus `offset`
    SAVED_IN_REGISTER,
    SAVED_LOST,
};

struct saved {
    uint8_t how, base;
    int16_t offset;
};

// The CFA is `base` plus `offset`; if `indirect`, the word stored there plus `addend`.
// It has no padding, so that recipes can be hashed and compared as bytes.
struct recipe {
    uint8_t kind, base;
    bool indirect;
    bool inferred; // from instructions, so its result must be checked
    int32_t offset, addend;
    struct saved saved[PRESERVED_COUNT];
};

void recipe_from_cfi(struct recipe *recipe, const struct fde *fde, uint64_t link_address);
// An offset that does not fit gives SAVED_LOST.
struct saved recipe_saved(enum saved_how how, unsigned base, int64_t offset);
// Sets `kind` to RECIPE_SIMPLE or RECIPE_GENERAL, once the rest is filled in.
void recipe_classify(struct recipe *recipe);
