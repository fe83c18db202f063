#include "blocked/off_time.h"

#include <sys/param.h>

// Counts start again when another thread's exec takes over this one's ID.
static uint64_t growth(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

// The time between two sightings that was neither spent on a processor nor waiting for one.
static int64_t blocked_between(const struct sighting *before, const struct sighting *after)
{
    return (int64_t)growth(before->time, after->time) - (int64_t)growth(before->cpu, after->cpu) -
           (int64_t)growth(before->run_delay, after->run_delay);
}

// A sighting stands for the time since the one before, but only on average. So each takes what the
// counts show since the last sleep, within bounds: they also hold what a hypervisor took.
static uint64_t take_blocked(struct off_time *off, const struct sighting *now, uint64_t gap)
{
    enum {
        MOST_TAKEN = 2,
        MOST_CARRIED = 6
    };
    off->unplaced += off->last_asleep.time ? blocked_between(&off->last_asleep, now) : (int64_t)gap;
    uint64_t taken = MIN(MOST_TAKEN * gap, (uint64_t)MAX(off->unplaced, 0));
    off->unplaced = MIN(off->unplaced - (int64_t)taken, MOST_CARRIED * (int64_t)gap);
    return taken;
}

struct off_step off_time_advance(struct off_time *off, const struct sighting *now, bool was_quiet)
{
    // The kernel counts a wait for a processor when it ends, with a turn.
    uint64_t delay = growth(off->last.run_delay, now->run_delay);
    uint64_t turns = growth(off->last.turns, now->turns);
    struct off_step step = {.waking = off->is_waking ? delay / MAX(turns, 1) : 0};
    step.preempted = delay - step.waking;
    off->is_waking &= !turns;
    // In a quiet time sightings are rare, and so are sleeps: the counts tell better than chance
    // where one began or ended.
    uint64_t gap = growth(off->last.time, now->time);
    bool sleeps_on = sighting_is_same_sleep(&off->last, now);
    if (was_quiet && !sleeps_on) {
        gap = (uint64_t)MAX(blocked_between(&off->last, now), 0);
        off->last_asleep.time = 0;
        off->unplaced = 0;
    }
    if (was_quiet && !sleeps_on && off->last.state == SIGHTED_ASLEEP && turns) {
        step.slept_on = now->state == SIGHTED_ASLEEP ? gap / 2 : gap;
        gap -= step.slept_on;
    }
    if (now->state == SIGHTED_ASLEEP) {
        step.blocked = sleeps_on ? gap : take_blocked(off, now, gap);
        off->last_asleep = *now;
        off->is_waking = true;
    }
    off->last = *now;
    return step;
}
