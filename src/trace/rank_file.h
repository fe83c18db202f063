// The MPI events in one rank's data file, read a chunk at a time as they are asked for.
#pragma once

#include "base/map.h"
#include "clock/network.h"
#include "trace/outline.h"

struct trace_input {
    const char *path;
    uint32_t rank;
    struct clock_line clock;       // turns its times into those of the run
    const struct outline *outline; // NULL if no index has it
};

struct rank_file {
    const struct trace_input *input;
    struct outline outline;
    bool is_torn; // some events are lost
};

struct trace_event {
    uint32_t thread, site; // the image's numbers
    int64_t entered, left;
    bool follows_gap;
    int64_t gap_ended;         // then, when the last of the missing calls did
    VECTOR(struct item) items; // a collective's `tag` is its sequence
};

// How ticks from one reading up to the next turn into the run's time.
struct tick_scale {
    size_t place;
    uint64_t tick, until;
    int64_t time;
    double nanoseconds;
};

// Zero but for `stream` stands before the first event.
struct event_reader {
    const struct event_stream *stream;
    struct trace_event event; // the current one
    struct cursor entries;
    uint64_t tick;
    uint32_t epoch, calls_in_chunk;
    struct tick_scale pace;
    VECTOR(struct site_memory) memories;
    size_t next_chunk;
    VECTOR(uint8_t) buffer;
};

void rank_file_open(struct rank_file *file, const struct trace_input *input);
// Moves on to the reader's next event. False at the end.
bool rank_file_next(struct rank_file *file, struct event_reader *reader);
void rank_file_drop(struct rank_file *file);

// One that goes on from the same place by itself. Drop it before the other moves.
struct event_reader event_reader_fork(const struct event_reader *reader);
// The place of one that is at an event. A new reader that has read this must then resume.
void event_reader_code(struct codec *codec, struct event_reader *reader);
void event_reader_resume(struct rank_file *file, struct event_reader *reader);
void event_reader_drop(struct event_reader *reader);
