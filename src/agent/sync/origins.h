// Where tasks were created: the frames from the site up to the body of the region or task around
// it. Those have returned by the time that the task runs, so they are kept for ever. A stack that
// was met before is known by its return addresses, without a walk.
#pragma once

#include "agent/sync/member.h"

struct origin {
    const struct site *site;
    const struct origin *parent; // the task in which it was created, or NULL
    const uint64_t *frames;      // innermost first
    uint32_t frame_count, number;
};

// NULL if there is no room.
const struct origin *origins_find(struct member *member, const struct site *site,
                                  const struct caller *caller);
const struct origin *origins_numbered(uint32_t number);
