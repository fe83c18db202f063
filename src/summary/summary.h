// A summary lets a large experiment open at once, and in little memory. It is made of the raw
// files, gives the same reports as they do, and may be deleted at any time. docs/clusters.md tells
// which reports it serves.
#pragma once

#include "profile/profile.h"
#include "team/team.h"

struct summary_hooks {
    void (*show_progress)(uint64_t done, uint64_t total);
    void (*tell_of_rival)(void); // before it waits for another analysis
};

// Takes the place of `profile_load`. It uses a fresh summary where one can serve, and makes one if
// that pays: in the experiment, or else in a temporary place.
struct error *summary_load(struct profile *profile, char *const *experiments, size_t count,
                           const struct summary_hooks *hooks);
// Fails if a thread's values were found damaged since, and then removes the summary.
struct error *summary_check(const struct profile *profile);
// Makes the experiment's summary, unless it has a fresh one. Every rank of the team calls it, and
// only the first can fail.
struct error *summary_make(const char *experiment, const struct team *team,
                           const struct summary_hooks *hooks, bool *was_fresh);
