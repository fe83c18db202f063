// Which part of the experiments a profile is to hold. docs/filters.md gives the rules.
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "base/ranges.h"

enum filter_kind {
    FILTER_THREAD,
    FILTER_PROCESS,
    FILTER_RANK,
    FILTER_CPU,
    FILTER_TIME,
    FILTER_MARK,
    FILTER_FOCUS,
    FILTER_IGNORE,
    FILTER_KINDS
};

enum {
    FILTER_CLAUSES = FILTER_FOCUS + 1
};

extern const char *const filter_names[FILTER_KINDS]; // as options

// One use of an option.
struct condition {
    enum filter_kind kind;
    const char *text; // as it was typed; borrowed
    regex_t *pattern; // of --focus and --ignore
    unsigned clause;  // of --focus, below FILTER_CLAUSES; a stack must meet one condition of each
    uint64_t start;   // of --time
};

// Zero keeps everything. Conditions of one kind are alternatives, and all kinds must hold.
struct filter {
    VECTOR(struct condition) conditions;
    unsigned kinds;                        // a bit for each that has a condition
    struct ranges ranges[FILTER_TIME + 1]; // joined; times count from the start of the run
    bool has_warned;                       // that a condition matches nothing
};

static inline bool filter_has(const struct filter *filter, enum filter_kind kind)
{
    return filter->kinds >> kind & 1;
}

// True too if it has no condition of that kind.
bool filter_admits(const struct filter *filter, enum filter_kind kind, uint64_t number);
bool filter_names_mark(const struct filter *filter, const char *name, size_t size);
// Adds the options as a shell would take them.
void filter_describe(struct text *out, const struct filter *filter);
void filter_drop(struct filter *filter);
