// The MPI events of a generated rank. All ranks repeat the calls of the model, which must be a rank
// that receives what it sends. They send round a ring, and each enters each call at a time of its
// own, but all leave it together.
#pragma once

#include "format/writer.h"
#include "trace/rank_file.h"

struct trace_model {
    struct trace_input input;
    struct rank_file file;
    VECTOR(struct trace_event) events;
};

struct trace_plan {
    uint32_t rank, ranks;
    uint64_t calls; // it goes on until no message is under way
    uint64_t start, duration;
    bool is_late;
};

// False if the file has no trace.
bool trace_model_read(struct trace_model *model, const char *path);
// `general` is the file's stream of definitions.
void trace_model_write(const struct trace_model *model, struct trace_plan plan,
                       struct stream *general);
