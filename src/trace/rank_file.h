// The MPI events in one rank's data file, decoded as they are asked for.
#pragma once

#include "base/map.h"
#include "base/mapped_file.h"
#include "base/vector.h"
#include "clock/fit.h"
#include "format/mpi.h"
#include "format/reader.h"
#include "format/records.h"

struct trace_input {
    const char *path;
    uint32_t rank;
    struct clock_line clock; // turns its times into those of the run
};

struct trace_site {
    enum call_kind kind;
    bool joins_all; // no rank leaves it before all have entered
    bool polls;     // it returns at once, whether or not it has found something
};

struct rank_file {
    const struct trace_input *input;
    struct mapped_file mapping;
    VECTOR(struct record_ticks) ticks; // rising
    VECTOR(struct trace_site) sites;
    VECTOR(struct record_communicator) communicators;
    VECTOR(struct event_reader) readers; // one for each thread that ran at a time
    bool is_torn;                        // some events are lost
};

struct trace_event {
    uint32_t thread, site; // the image's numbers
    int64_t entered, left;
    bool follows_gap;
    int64_t gap_ended;         // then, when the last of the missing calls did
    VECTOR(struct item) items; // a collective's `tag` is its sequence
};

struct event_reader {
    struct trace_event event; // the current one
    VECTOR(struct chunk) chunks;
    size_t next_chunk, ticks_place;
    struct cursor entries;
    uint64_t tick;
    uint32_t epoch;
    VECTOR(struct site_memory) memories;
};

// What cannot be read leaves it with fewer events, or none.
void rank_file_open(struct rank_file *file, const struct trace_input *input);
// Moves on to the reader's next event. False at the end.
bool rank_file_next(struct rank_file *file, struct event_reader *reader);
// One that goes on from the same place by itself. It borrows the chunks, so drop it with the next.
struct event_reader event_reader_fork(const struct event_reader *reader);
void event_reader_drop_fork(struct event_reader *fork);
void rank_file_drop(struct rank_file *file);
