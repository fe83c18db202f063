// Each thread's own costs and hits, where a summary keeps them on disk. The profile then has their
// sums, in which `thread` is the number of a column: a node and a metric, as they were recorded.
// Naming and filters move and drop those sums, and the threads' values follow them.
#pragma once

#include <stdatomic.h>

#include "base/cache.h"
#include "base/mapped_file.h"
#include "base/vector.h"

enum detail_kind {
    DETAIL_COSTS,
    DETAIL_HITS,
    DETAIL_KINDS
};

// Threads that were read together, and share numbers for their columns.
struct segment {
    uint32_t file;
    VECTOR(uint32_t) columns[DETAIL_KINDS]; // gives the profile's
};

// For each kind, pairs of a segment's column and a value, as LEB128.
struct detail_block {
    uint32_t segment, checksum;
    uint64_t offset;
    uint32_t sizes[DETAIL_KINDS];
};

// What a short process got from its siblings, which is known only when all have been read.
struct late_cost {
    uint64_t thread, weight;
    uint32_t column;
};

// Zero is empty.
struct details {
    VECTOR(struct mapped_file) files;
    VECTOR(struct segment) segments;
    VECTOR(struct detail_block) blocks; // by thread
    VECTOR(struct late_cost) late;      // in order of thread
    size_t column_counts[DETAIL_KINDS];
    size_t metric_count;
    VECTOR(uint32_t) metrics; // of each column of costs, as recorded
    VECTOR(uint64_t) totals;  // by thread and that
    const char *index;        // the file that holds the summary together, or NULL
    uint64_t identity;
    struct cache cache;      // for statistics
    _Atomic bool is_damaged; // so what was read since is incomplete
};

struct detail {
    uint32_t column;
    uint64_t value;
};

struct detail_list {
    VECTOR(struct detail) each;
};

uint32_t details_checksum(const void *bytes, size_t size);
// Replaces what `list` has. Any thread may call it.
void details_read(struct details *details, uint32_t thread, enum detail_kind kind,
                  struct detail_list *list);
void detail_list_drop(struct detail_list *list);
void details_drop(struct details *details);
