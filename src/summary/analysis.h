// Makes the summary of an experiment: on all processors, and on all ranks of a team.
#pragma once

#include "summary/shard.h"
#include "summary/shelf.h"
#include "team/team.h"

struct analysis_request {
    const char *experiment;
    const struct team *team;
    void (*show_progress)(uint64_t done, uint64_t total); // may be NULL
    // Only the team's first rank has these.
    struct shelf *shelf;
    struct inventory *inventory;
};

// Every rank calls it. Only the first can fail, and sets `*write_error` if that is the cause.
struct error *analysis_run(const struct analysis_request *request, int *write_error);
