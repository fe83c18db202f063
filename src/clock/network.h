// Relates all clocks of a run to one of them, each by the chain of comparisons with the least
// error.
#pragma once

#include "clock/fit.h"

// An error of this or more is not known.
#define CLOCK_UNKNOWN_ERROR 1e15

enum clock_source {
    CLOCK_IS_REFERENCE,
    CLOCK_BY_KERNEL, // it differs by the offset of a time namespace
    CLOCK_BY_EXCHANGES,
    CLOCK_BY_FILE,
    CLOCK_BY_MESSAGES,
    CLOCK_BY_REAL_TIME,
    CLOCK_SOURCES
};

struct clock {
    uint64_t key, boot;  // the second is the same for all clocks of one kernel
    int64_t time_offset; // of its namespace
    int64_t from, to;    // when it was used
    int64_t real_offset; // the real time, less this clock
    // The results.
    struct clock_line line; // against the reference
    enum clock_source source;
};

struct comparison_of_clocks {
    uint32_t clock, other;
    struct clock_line line;
    enum clock_source source;
};

// Zero is empty. The first clock is the reference.
struct clock_network {
    VECTOR(struct clock) clocks;
    struct map index;
    VECTOR(struct comparison_of_clocks) comparisons;
};

// Gives its index. A known one is only used for longer.
uint32_t clock_network_add(struct clock_network *network, struct clock clock);
// Fits the pairs of which it has both clocks, and returns how many those are.
size_t clock_network_compare(struct clock_network *network, const struct clock_pairs *pairs,
                             enum clock_source source);
void clock_network_solve(struct clock_network *network);
void clock_network_drop(struct clock_network *network);

// What the other clock reads when this one reads `time`.
int64_t clock_line_apply(const struct clock_line *line, int64_t time);
// The reverse.
int64_t clock_line_undo(const struct clock_line *line, int64_t other_time);
