// The trace of one world of a profile, as a replay takes it.
#pragma once

#include "profile/profile.h"

struct world_trace {
    VECTOR(const struct traced_image *) images; // by rank
    VECTOR(struct trace_input) inputs;
    struct replay_request request;
    const struct world_index *index; // NULL without one
};

struct world_trace world_trace_of(const struct profile *profile, uint32_t world);
// With an index it leaves out what it can of the times that the filter does not keep, and of the
// images that were not loaded. The result is always that of the whole trace, and is all that
// is wanted if `observer` is NULL.
struct replay_result world_trace_replay(const struct profile *profile,
                                        const struct world_trace *trace,
                                        const struct replay_observer *observer);
// The profile's, or NONE if their records are lost.
uint32_t world_trace_thread(const struct world_trace *trace, struct spot spot);
uint32_t world_trace_construct(const struct world_trace *trace, struct spot spot, uint32_t site);
void world_trace_drop(struct world_trace *trace);

// Adds the warnings that a replay gives cause for.
void world_trace_warn(struct profile *profile, const struct world_trace *trace,
                      const struct replay_result *result);
