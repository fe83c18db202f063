// Finds out, by trying, whether and how this user can sample an event here.
#pragma once

#include "events/definition.h"
#include "format/records.h"

// What the recording will have to work with. Its owner drops it.
struct event_means {
    struct error *refusal; // of perf events as such
    uint64_t rate;
    bool may_count_kernel;
    bool is_external, has_sigtrap;
};

// `sampler` is the one that was asked for, or SAMPLER_EXTERNAL if that will be used.
struct event_means event_means_find(enum sampler_kind sampler, uint64_t rate);
void event_means_drop(struct event_means *means);

// Completes the event's spec, or fails with the reason and the remedy, but without its name.
struct error *event_try(struct event_definition *event, const struct event_means *means);
// Readies a tracepoint or a software event for a recording, until this process ends.
void event_rehearse(struct event_spec *spec);
