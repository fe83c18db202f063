// The part of a forest's tree, from the top down or from the bottom up, that a page can show.
#pragma once

#include "serve/scales.h"

struct branch_request {
    struct scales scales;
    bool is_inverted, has_loops;
    const char *path;  // the IDs of the frames that lead to the subject, joined by dots
    bool goes_on;      // from there along the heaviest calls
    bool has_siblings; // of the subject and its callers
    uint64_t levels;   // below the subject; more than 1 needs `least`
    double least;      // share of the subject, below which a call is left out
};

struct branch_tables {
    // In pre-order: `depth`, `frame`, whether it has children as `opens`, how many of those were
    // `left_out`, and the metrics.
    struct table calls;
    struct table frames;
    size_t subject;  // its row, or SIZE_MAX for the root. A path is followed as far as it leads
    size_t left_out; // children of the root
};

struct error *branches_find(const struct branch_request *request, struct branch_tables *tables);
void branch_tables_drop(struct branch_tables *tables);
