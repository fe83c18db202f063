// The calls and messages of a trace, thinned to fit memory, and the part that a screen can show.
#pragma once

#include "serve/band.h"
#include "views/table.h"

struct profile;

struct arrow {
    uint32_t from, to; // threads
    uint64_t sent, received, bytes;
};

struct traced {
    const struct profile *profile;
    struct band *bands; // by thread; `what` is a row of `calls`, the innermost that is open
    struct table calls; // `call`, `function`, `file`, `line` and `state`
    VECTOR(struct arrow) arrows;
    uint64_t step;   // of the bands
    uint64_t stride; // one message in this many has an arrow
};

struct traced_request {
    const char *lanes; // separated by commas
    struct range window;
    size_t width;
};

struct traced_tables {
    struct table lanes; // `cells`, for each that was asked for
    struct table palette;
    struct table arrows; // `from` and `to` are rows of `lanes`
};

// The profile must have been loaded as for a timeline's export. It loses its instants.
struct traced *traced_create(struct profile *profile);
struct error *traced_find(const struct traced *traced, const struct traced_request *request,
                          struct traced_tables *tables);
// Accepts NULL.
void traced_destroy(struct traced *traced);
void traced_tables_drop(struct traced_tables *tables);
