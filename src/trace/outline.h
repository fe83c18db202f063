// What must be known of a rank's data file to read its MPI events from any chunk on.
#pragma once

#include "base/codec.h"
#include "format/mpi.h"
#include "format/reader.h"
#include "format/records.h"

struct trace_site {
    enum call_kind kind;
    bool joins_all; // no rank leaves it before all have entered
    bool polls;     // it returns at once, whether or not it has found something
};

struct event_chunk {
    uint64_t offset; // of its header
    uint32_t size, sequence;
    uint32_t seal; // 0 if it has none
};

// The chunks of the threads that ran one after another in the same place.
struct event_stream {
    VECTOR(struct event_chunk) chunks;
};

// Zero is empty.
struct outline {
    VECTOR(struct record_ticks) ticks; // rising
    VECTOR(struct trace_site) sites;
    VECTOR(struct record_communicator) communicators;
    VECTOR(struct event_stream) streams;
    VECTOR(struct chunk_gap) gaps; // where the file has nothing but events
    bool is_torn;
};

// It does not look at the events. What cannot be read leaves it with fewer chunks, or none.
void outline_read(struct outline *outline, const char *path);
void outline_code(struct codec *codec, struct outline *outline);
void outline_drop(struct outline *outline);
