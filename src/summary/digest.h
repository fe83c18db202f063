// What a run of consecutive processes comes to: one call tree with the sums of all their threads,
// and where each thread's own values are. Joining neighbours is associative and keeps the order in
// which things first appear, so any way of dividing an experiment gives the same whole.
#pragma once

#include "base/codec.h"
#include "profile/intake.h"

// The encounters are most of a large job's digest, so threads share them in batches of this many.
enum {
    DIGEST_BATCH = 1 << 14
};

struct digest {
    struct profile *profile; // its costs and hits are by column, as details.h says
    struct details details;
    struct map columns[DETAIL_KINDS];
    struct unsettled unsettled;
    uint32_t file_count;
    bool has_traces;
    int error; // why a thread's values could not be written
};

// These give the column, which they add if it is new.
uint32_t digest_add_cost(struct digest *digest, struct cost cost);
uint32_t digest_add_hit(struct digest *digest, struct hit hit);
// Appends `later`, which is then fit only to be dropped.
void digest_join(struct digest *digest, struct digest *later);
// A reader needs a new profile, and does not fill `columns`.
void digest_code(struct codec *codec, struct digest *digest);
// Not the profile.
void digest_drop(struct digest *digest);
