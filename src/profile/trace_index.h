// Lets a report read only a part of a trace: it has what a first look at each file finds, and
// checkpoints from which a replay can go on. summary/trace_store.h makes and stores it.
#pragma once

#include "base/mapped_file.h"
#include "profile/scan.h"
#include "trace/replay.h"

struct checkpoint {
    int64_t reached;
    uint64_t offset, size, checksum; // in the index's file
};

struct world_index {
    uint64_t key; // of its inputs
    VECTOR(struct checkpoint) checkpoints;
    struct replay_result result;
};

// Zero is empty.
struct trace_index {
    bool is_complete; // else it is being made
    struct mapped_file file;
    struct file_list files;
    struct scans scans;
    VECTOR(struct outline) outlines; // one for each file
    struct map by_path;
    VECTOR(struct comparison_of_clocks) comparisons; // that the messages give
    VECTOR(struct world_index) worlds;
};

// NULL if `index` is, or lacks the file.
const struct outline *trace_index_outline(const struct trace_index *index, const char *path);
uint64_t trace_index_key(const struct replay_request *request);
// The latest one from which all is replayed that happened from `time` on. It is empty if there is
// none, or those are damaged.
struct cursor trace_index_checkpoint(const struct trace_index *index,
                                     const struct world_index *world, int64_t time);
// Not `file` and `files`.
void trace_index_code(struct codec *codec, struct trace_index *index);
void trace_index_destroy(struct trace_index *index);
