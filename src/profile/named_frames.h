// Frames that come with their names, as in an imported profile, and so need no binary.
// A site of theirs has a hash of the names as its address, so that all files, runs and shards of an
// analysis agree on it.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "binary/line_table.h"
#include "format/records.h"

struct profile;

struct named_frame {
    uint64_t address; // of its site
    enum named_kind kind;
    const char *function;
    uint64_t distinction;
    struct source_line source;
    uint32_t first_line;
};

// Zero is empty.
struct named_frames {
    VECTOR(struct named_frame) each;
    struct map index; // by address
};

// The site that the record describes, which is added if it is new.
uint32_t named_frames_site(struct profile *profile, const struct record_named_frame *record);
// Does nothing if it is known. The strings are borrowed.
void named_frames_add(struct named_frames *frames, const struct named_frame *frame);
// NULL if there is none at that address.
const struct named_frame *named_frames_find(const struct named_frames *frames, uint64_t address);
// Gives their sites functions and lines, except in the kernel. `naming` has bits of `enum naming`;
// an inlined frame that is not asked for keeps NONE.
void named_frames_name_sites(struct profile *profile, unsigned naming);
void named_frames_drop(struct named_frames *frames);
