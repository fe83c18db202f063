// The hardware counters that gprofng has names of its own for.
#pragma once

struct counter_alias {
    const char *alias;
    const char *event; // the kernel's generic name
    const char *title;
};

// Ends with a NULL alias.
extern const struct counter_alias counter_aliases[];
