// Another tool's profile, between its reader and the experiment: sums on paths of named frames.
// Items refer to each other by index. Whatever is given twice is kept once.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "format/records.h"

enum {
    IMPORTED_MAX_NAME = 256 << 10,
    IMPORTED_MAX_METRICS = 64,
    IMPORTED_MAX_ITEMS = 1 << 25, // of any one kind
};

// No metric's total may be more, so that sums and differences of runs fit too.
#define IMPORTED_MAX_TOTAL (UINT64_C(1) << 62)

struct imported_metric {
    const char *name;
    const char *unit; // NULL for a time or a plain count
    bool is_time;     // its weights are nanoseconds
    bool has_samples; // so the sums say how many are behind each weight
    bool is_known;
    uint64_t total, samples;
};

struct imported_path {
    uint32_t parent; // NONE for an outermost frame
    uint32_t frame;
};

// Whose a sample is. Zero is nobody's in particular; `process`, `thread` and `rank` count from 1.
struct imported_thread {
    uint64_t process, rank, pid, thread, tid;
    struct bytes host, process_name, name;
};

struct imported_sum {
    uint32_t thread, path, metric;
    uint64_t weight, samples;
};

// The first two metrics are SUM_CPU and SUM_KERNEL, which start as not known. Samples of the first
// count as the profile's even then.
struct imported {
    const char *name; // of the file, for messages
    struct arena arena;
    VECTOR(struct imported_metric) metrics;
    VECTOR(struct record_named_frame) frames;
    VECTOR(struct imported_path) paths;
    VECTOR(struct imported_thread) threads;
    VECTOR(struct imported_sum) sums;
    VECTOR(const char *) warnings;
    uint64_t started, duration; // nanoseconds, the first since 1970; 0 if not known
    struct map frame_index, path_index, thread_index, sum_index;
    uint64_t name_bytes;
    const char *excess; // the limit that was broken, after which nothing more is added
};

struct imported imported_create(const char *name);
void imported_drop(struct imported *profile);

// Makes it known. A name that is taken, or that means something else in Sonde, gets a suffix.
uint32_t imported_metric(struct imported *profile, struct imported_metric metric);
// These three borrow the strings, which must outlive the profile.
uint32_t imported_frame(struct imported *profile, struct record_named_frame frame);
uint32_t imported_thread(struct imported *profile, struct imported_thread thread);
uint32_t imported_path(struct imported *profile, uint32_t parent, uint32_t frame);
void imported_add(struct imported *profile, struct imported_sum sum);
void imported_warn(struct imported *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Fails if a limit was broken, or if there is no weight at all.
struct error *imported_check(const struct imported *profile);

// The nanoseconds in a unit of time such as "ms" or "milliseconds"; 0 for any other word.
uint64_t imported_time_unit(struct bytes unit);
