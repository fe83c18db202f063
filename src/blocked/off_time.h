// Turns the sightings of one thread into time off the processor. docs/waiting.md gives the rules.
#pragma once

#include "blocked/sighting.h"

// Zero but for `last`, which holds when the watch began, and the counts then.
struct off_time {
    struct sighting last, last_asleep; // the second's time is 0 if there is none to go by
    int64_t unplaced; // time that the counts show as blocked, and that no sighting has taken
    bool is_waking;   // it was seen asleep, and has had no turn since
};

struct off_step {
    uint64_t blocked;   // where it sleeps now
    uint64_t slept_on;  // where it was last seen asleep
    uint64_t waking;    // runnable, where it was last seen asleep
    uint64_t preempted; // runnable, where its CPU samples show
};

// `was_quiet` if no thread has been seen to fall asleep for a while.
struct off_step off_time_advance(struct off_time *off, const struct sighting *now, bool was_quiet);
