// What the writers of an OTF2 archive's events and of its definitions share.
#pragma once

#include "output/otf2_library.h"
#include "output/timeline.h"

struct otf2_region {
    const char *name;
    const struct construct_site *site; // NULL for a sampled function
    struct source_line source;
};

struct otf2_context {
    uint32_t parent, region;
};

// Locations are the profile's threads, and then one for each rank that is missing.
struct otf2_archive {
    const struct profile *profile;
    OTF2_Archive *archive;
    struct arena arena;
    uint64_t end;
    uint64_t *event_counts; // of each thread
    VECTOR(struct otf2_region) regions;
    VECTOR(struct otf2_context) contexts;
    VECTOR(uint64_t) members;     // ranks, by communicator
    VECTOR(size_t) member_starts; // of each communicator
};

void otf2_write_definitions(struct otf2_archive *archive);
