// The questions that the page can ask. Each answer is a JSON object that holds tables.
#pragma once

#include "cli/view/workspace.h"
#include "serve/reply.h"

struct question {
    struct workspace *workspace;
    const struct parameters *parameters;
    const struct choice *choice;
    struct reply *reply; // gets nothing if it fails
};

struct route {
    const char *name;
    const char *parameters; // besides those of a choice, each between spaces
    struct error *(*answer)(const struct question *question);
};

extern const struct route route_info, route_tree, route_flat, route_timeline, route_trace,
    route_table, route_listing, route_matrix, route_spread;

// NULL if there is none.
const struct route *routes_find(const char *name);
// Writes nothing if it fails.
struct error *routes_answer(const struct route *route, struct workspace *workspace,
                            const struct parameters *parameters, FILE *stream);
// A flag is set by any value but 0.
bool question_has_flag(const struct question *question, const char *name);
