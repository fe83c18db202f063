// Loads the viewer's experiments for one purpose or another, and keeps the latest results.
#pragma once

#include <pthread.h>

#include "cli/command.h"
#include "serve/http.h"
#include "serve/lanes.h"
#include "serve/traced.h"

// What the command line names.
struct viewed {
    char *const *experiments;
    size_t experiment_count;
    char *baseline;            // may be NULL
    struct parameters options; // those of `report` that hold for every load
    bool withholds_source;
};

struct order {
    unsigned naming;
    size_t first_run, run_count; // run 1 is the baseline
    const struct parameters *filters;
    bool has_forest, has_lanes, has_trace;
};

struct load {
    char *key;
    struct arena arena;
    struct invocation call;
    struct comparison runs;
    struct forest *forest;
    struct lanes *lanes[FOREST_RUNS];
    struct traced *traced;
    struct text description; // for the route `info`, once it was asked
    struct {
        char *key;
        struct table whole, parts;
    } split; // the last table that was split, whose other rows will be asked for next
};

struct error *load_create(const struct viewed *viewed, const struct order *order,
                          struct load **load);
void load_forget_split(struct load *load);
// Accepts NULL.
void load_destroy(struct load *load);

enum {
    RACK_PLACES = 6
};

// One thread at a time uses its loads.
struct rack {
    pthread_mutex_t lock;
    size_t capacity;
    uint64_t generation;
    struct load *loads[RACK_PLACES]; // the latest first
};

// The right to use a load. Zero is none.
struct hold {
    struct rack *rack;
    struct load *load;
};

// Finds or makes the load. Those of another generation are thrown away.
struct error *rack_take(struct rack *rack, uint64_t generation, const struct viewed *viewed,
                        const struct order *order, struct hold *hold);
// Of its latest load.
struct hold rack_hold(struct rack *rack);
void rack_empty(struct rack *rack);
void hold_drop(struct hold *hold);
