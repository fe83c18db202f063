// The strings, mappings, functions and locations of a pprof file, to which its samples refer.
#pragma once

#include "import/imported.h"

struct pprof_location {
    struct cursor message;
    uint32_t first, count; // of its frames, outermost first; none until it is used
    bool lacks_names;
};

struct pprof_tables {
    struct imported *profile;
    VECTOR(struct bytes) strings;
    VECTOR(struct cursor) messages; // of mappings and functions
    VECTOR(struct pprof_location) locations;
    VECTOR(uint32_t) frames;
    struct map ids;     // gives an index in `messages` or `locations`
    const char *damage; // the first that was met, as the end of a sentence
};

// The file must outlive the profile.
void pprof_tables_read(struct pprof_tables *tables, struct cursor file);
// Notes the damage, unless the condition holds. False if there is any so far.
bool pprof_tables_expect(struct pprof_tables *tables, bool holds, const char *damage);
// Empty if it is missing, which is damage.
struct bytes pprof_tables_string(struct pprof_tables *tables, uint64_t index);
// Adds its frames to the profile. NULL after damage.
const struct pprof_location *pprof_tables_location(struct pprof_tables *tables, uint64_t id);
void pprof_tables_drop(struct pprof_tables *tables);

#define PPROF_BROKEN "a message is cut short or malformed"
