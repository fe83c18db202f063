// The call tree of a run, joined with that of its baseline, which stays in memory and is weighed
// anew for each selection. Without a selection it is the tree of `report tree`.
#pragma once

#include "views/comparison.h"

enum {
    FOREST_RUNS = 2, // the run, and its baseline
    FRAME_ID_LENGTH = 8
};

#define FOREST_NAMING \
    (NAMING_FUNCTIONS | NAMING_LINES | NAMING_INLINED | NAMING_LOOPS | NAMING_KERNEL)

// A function as it is called or inlined, or a loop.
struct frame {
    const struct profile *profile; // the first that has it
    const struct site *site;
    bool is_loop, is_inner;       // the second for what `report loops` counts as a loop's own
    uint32_t function, module;    // the frames that stand for those
    char id[FRAME_ID_LENGTH + 1]; // made of its names, so it mostly outlasts a new load
};

enum grouping_kind {
    GROUP_FUNCTION,
    GROUP_LOOP,
    GROUP_MODULE,
    GROUP_KINDS
};

struct forest {
    const struct comparison *runs;
    size_t metric_count;
    VECTOR(struct frame) frames;
    struct calltree tree; // its keys are frames, and its metrics those of each run in turn
    uint32_t *call_of[FOREST_RUNS];  // by node
    uint32_t *payer_of[FOREST_RUNS]; // by cost, its call; it saves a cache miss for each
    struct weights resting; // those without a selection while there is one, and else the last's
    char *selection;        // by which it is weighed
    char *patterns;         // of the last `forest_focus`
    bool *is_in_focus;      // its result
    uint32_t *groups[GROUP_KINDS]; // by call, once they were needed
    bool *is_outermost[GROUP_KINDS];
};

// The runs, named with FOREST_NAMING, must outlive it. With two they must have been prepared.
struct forest *forest_create(const struct comparison *runs);
// By call, whether --focus and --ignore keep it; NULL without them. Valid until the next call.
const bool *forest_focus(struct forest *forest, const struct filter *filter);
// Takes --thread, --process, --rank, --focus and --ignore; and one --time, if the runs have tapes.
void forest_weigh(struct forest *forest, const struct filter *filter);
// By frame, for those that stand for a group. Each sample counts once in a total.
struct weights forest_sum(struct forest *forest, enum grouping_kind kind);
// The part of a metric's weight that passes through a function with `text` in its name.
uint64_t forest_search(const struct forest *forest, size_t column, const char *text);
// Accepts NULL.
void forest_destroy(struct forest *forest);

static inline const struct function *frame_function(const struct frame *frame)
{
    return &frame->profile->functions.items[frame->site->function];
}

// The columns that describe a frame, from `frame` to `vector_bits`, and their cells.
void frame_add_columns(struct table *table);
void frame_add_cells(struct table *table, const struct frame *frame);
// Those of them that tell its function.
void frame_add_function_columns(struct table *table);
void frame_add_function_cells(struct table *table, const struct frame *frame);
