#include "agent/weighing.h"

#include <sys/param.h>

// Periods pile up in a long system call or in our handler, and then belong where the signal
// arrives. More in user mode means that it was blocked while the program moved on.
static bool was_held_back(uint64_t user_time, uint64_t period, uint64_t own_time)
{
    enum {
        SLACK = 4
    };
    return user_time > own_time + SLACK * period;
}

bool weighing_is_due(const struct sampler *sampler)
{
    uint64_t waiting = perf_clock_waiting(&sampler->clock);
    return waiting && (sampler->stage != STAGE_GATHERING || waiting >= sampler->periods_left);
}

static uint64_t collect_periods(struct sampler *sampler, uint64_t own_time, uint64_t *weights)
{
    if (sampler->stage == STAGE_GATHERING &&
        perf_clock_waiting(&sampler->clock) < sampler->periods_left)
        return 0;
    struct perf_periods periods = perf_clock_drain(&sampler->clock);
    uint64_t count = periods.user + periods.kernel;
    if (!count)
        return 0;
    sampler->kernel_periods = periods.kernel;
    sampler->periods_left -= (uint32_t)MIN(count, sampler->periods_left);
    sampler->accounted += count * sampler->period;
    // If the first period ended in the kernel and was dropped, the companion stands for it.
    if (sampler->shortfall && !sampler->with_kernel &&
        cpu_time_of_thread(0) > sampler->accounted + sampler->period / 2 + SAMPLER_MIN_PERIOD)
        sampler->shortfall = 0;
    uint64_t missed = 0;
    if (periods.overflowed) {
        uint64_t now = cpu_time_of_thread(0);
        missed = now > sampler->accounted ? now - sampler->accounted : 0;
        sampler->accounted = now;
    }
    if (was_held_back(periods.user * sampler->period, sampler->mean_period, own_time))
        return count + missed / sampler->period;
    if (!sampler->with_kernel) { // only a slow handler of ours can have filled its ring
        weights[WEIGHT_USER] += MIN(missed, own_time - MIN(own_time, count * sampler->period));
        missed = 0;
    }
    weights[WEIGHT_USER] += periods.user * sampler->period;
    if (sampler->timer.open && sampler->stage == STAGE_STEADY)
        sampler->unseen -= (int64_t)(periods.user * sampler->period);
    weights[WEIGHT_KERNEL] += periods.kernel * sampler->period + missed;
    weights[periods.user ? WEIGHT_USER : WEIGHT_KERNEL] += sampler->shortfall;
    sampler->shortfall = 0;
    return 0;
}

static uint64_t growth(uint64_t *last, uint64_t now)
{
    uint64_t grown = now > *last ? now - *last : 0;
    *last += grown;
    return grown;
}

// How much CPU time the ticks since the last signal stand for. That is more than they account for
// when the thread ran between ticks, as one does that shares its processor. If it also slept, a
// long gap is probably another phase of the program, whose time does not belong here.
static uint64_t time_behind_ticks(struct sampler *sampler, const struct cpu_ticks *now,
                                  uint64_t ticked)
{
    enum {
        MAX_GAP_TICKS = 64,
        MAX_GAP_TICKS_WITH_SLEEP = 4
    };
    uint64_t ran = growth(&sampler->ticks.exact, now->exact);
    bool slept = growth(&sampler->ticks.sleeps, now->sleeps);
    // The first tick comes at a random point, and also stands for what follows the last.
    if (!sampler->has_ticked)
        ran = MAX(ran, ticked);
    sampler->has_ticked = true;
    return MIN(ran, ticked + sampler->tick * (slept ? MAX_GAP_TICKS_WITH_SLEEP : MAX_GAP_TICKS));
}

// A tick goes wholly to one mode, so a few of them split mixed time poorly. What the perf clock
// did not see is a finer measure of the kernel's time, but one that drifts when a hypervisor takes
// time away. So it only nudges the ticks' weights, and is forgotten in user mode.
static uint64_t nudge_kernel_time(struct sampler *sampler, uint64_t time, uint64_t in_kernel)
{
    enum {
        GAIN = 4,
        MEMORY_TICKS = 16,
        LIMIT_TICKS = 4
    };
    int64_t limit = (int64_t)sampler->tick * LIMIT_TICKS, most = (int64_t)in_kernel / GAIN;
    int64_t unseen = sampler->unseen + (int64_t)time - (int64_t)in_kernel;
    int64_t nudge = MIN(MAX(unseen / GAIN, -most), most);
    unseen -= in_kernel ? nudge : unseen / MEMORY_TICKS;
    sampler->unseen = MIN(MAX(unseen, -limit), limit);
    return in_kernel + (uint64_t)nudge;
}

// Some sandboxes and hypervisors accept a perf event and never run it. Its companion then takes
// over, once the thread has surely spent several periods in user mode.
static void replace_silent_event(struct sampler *sampler, const struct cpu_ticks *now,
                                 uint64_t step)
{
    enum {
        PATIENCE = 8
    };
    bool never_fired = sampler->clock.ring && sampler->stage == STAGE_FIRST &&
                       sampler->periods_left && !perf_clock_waiting(&sampler->clock);
    if (never_fired && now->user > PATIENCE * step &&
        now->exact > sampler->accounted + now->kernel + PATIENCE * step) {
        perf_clock_close(&sampler->clock);
        sampler->kind = SAMPLER_TIMER;
    }
}

static uint64_t collect_ticks(struct sampler *sampler, enum bell bell, uint64_t own_time,
                              uint64_t *weights)
{
    struct cpu_ticks now = cpu_ticks_read();
    uint64_t user = growth(&sampler->ticks.user, now.user);
    uint64_t kernel = growth(&sampler->ticks.kernel, now.kernel),
             step = sampler->mean_period + sampler->tick;
    if (!(user + kernel))
        return 0;
    uint64_t time = time_behind_ticks(sampler, &now, user + kernel);
    // The perf clock runs on while its signal is delivered, so that time has its weight already.
    uint64_t unweighed = bell == BELL_OWN_TICK ? kernel - MIN(kernel, sampler->tick) : kernel;
    uint64_t in_kernel = (uint64_t)((double)time * (double)unweighed / (double)(user + kernel));
    if (was_held_back(user, step, own_time))
        return (sampler->kind == SAMPLER_TIMER ? time : in_kernel) / step;
    replace_silent_event(sampler, &now, step);
    if (sampler->kind != SAMPLER_TIMER) { // as a companion it gives only what perf drops
        if (sampler->stage == STAGE_STEADY)
            in_kernel = nudge_kernel_time(sampler, time, in_kernel);
        weights[WEIGHT_KERNEL_TICKS] += in_kernel;
        return 0;
    }
    weights[WEIGHT_KERNEL_TICKS] += in_kernel;
    weights[WEIGHT_USER_TICKS] += user ? time - MIN(in_kernel, time) : 0;
    weights[user ? WEIGHT_USER_TICKS : WEIGHT_KERNEL_TICKS] += sampler->shortfall;
    sampler->shortfall = 0;
    sampler->periods_left = 0;
    return 0;
}

uint64_t weighing_collect(struct sampler *sampler, enum bell bell, uint64_t own_time,
                          uint64_t *weights)
{
    uint64_t lost = bell != BELL_PERF && sampler->timer.open
                        ? collect_ticks(sampler, bell, own_time, weights)
                        : 0;
    return lost + (sampler->clock.ring ? collect_periods(sampler, own_time, weights) : 0);
}
