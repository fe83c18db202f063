// The samples of a run's threads over time, and the part of them that a screen can show.
#pragma once

#include "serve/band.h"
#include "serve/forest.h"

enum thread_state {
    STATE_COMPUTING,
    STATE_KERNEL,
    STATE_MPI,
    STATE_OPENMP,
};

extern const char *const thread_state_names[];

struct lanes {
    struct forest *forest;
    const struct profile *profile;
    struct band *bands;     // by thread; `what` is twice a call, plus 1 off the processor
    VECTOR(uint32_t) order; // the threads that have a lane, by rank
    uint64_t end;
    uint32_t *levels;    // by call: its number of frames, without loops
    uint8_t *states;     // by call
    uint32_t *innermost; // by call: what a cell shows of it without a depth
};

struct lane_request {
    const struct filter *filter; // chooses the lanes and the focus
    struct range window;
    size_t width, rows;
    uint64_t depth;      // of the frame that a cell shows; 0 for the innermost outside the kernel
    const char *subject; // the lane whose stacks are wanted; NULL for a busy one
    size_t levels;       // of those
};

struct lane_tables {
    struct table lanes;   // with their `cells`
    struct table stacks;  // `cells` for each level of the subject
    struct table palette; // a row for each code from CODE_FIRST on
    size_t subject;       // its row
    size_t listed;        // how many lanes the filter keeps
};

// Uses up the instants of the forest's `run`th profile.
struct lanes *lanes_create(struct forest *forest, size_t run);
// At most `rows` threads, evenly taken from those that the filter lists. Gives how many that does.
size_t lanes_choose(const struct lanes *lanes, const struct filter *filter, size_t rows,
                    uint32_t *threads, size_t *count);
struct error *lanes_find(const struct lanes *lanes, const struct lane_request *request,
                         struct lane_tables *tables);
// Accepts NULL.
void lanes_destroy(struct lanes *lanes);
void lane_tables_drop(struct lane_tables *tables);

// The columns that tell which thread it is: first `lane`, which is PROCESS.THREAD.
void lane_add_columns(struct table *table);
void lane_add_cells(struct table *table, const struct profile *profile, uint32_t thread);
// The marks of the listed threads. Of those with one name, each of `width` cells has one.
struct error *lanes_find_marks(const struct profile *profile, const struct filter *filter,
                               struct range window, size_t width, struct table *table);
