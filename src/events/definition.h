// What the name of an event stands for, and lists of such names.
#pragma once

#include "agent/event_spec.h"
#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

enum event_family {
    FAMILY_HARDWARE,
    FAMILY_CACHE,
    FAMILY_SOFTWARE,
    FAMILY_PRESET,
    FAMILY_PMU,
    FAMILY_WATCHPOINT,
    FAMILY_NATIVE,
    FAMILY_TRACEPOINT,
    FAMILY_RAW,
    EVENT_FAMILIES,
};

// A name is known if it has a unit. It gives the codes, and the modes if it names any; the rest of
// the spec comes from trying the event.
struct event_definition {
    const char *name; // as it was typed, less the period; borrowed
    char meaning[32]; // the kernel's generic name, or empty
    enum event_family family;
    uint64_t period; // as it was asked for, or 0
    struct event_spec spec;
};

static inline void definition_add_unit(struct event_definition *event, struct event_code code)
{
    if (event->spec.unit_count < EVENT_MAX_UNITS)
        event->spec.units[event->spec.unit_count++] = code;
}

struct catalog_entry {
    const char *name, *description; // static, or in the catalog's arena
    enum event_family family;
    bool is_alias;
};

// Zero is empty.
struct catalog {
    struct arena arena;
    VECTOR(struct catalog_entry) entries;
};

static inline void catalog_drop(struct catalog *catalog)
{
    arena_deinit(&catalog->arena);
    VECTOR_FREE(&catalog->entries);
}
