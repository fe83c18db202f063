#include "agent/sampler.h"

#include <errno.h>
#include <sys/param.h>
#include <time.h>

#include "agent/kernel.h"
#include "agent/recording.h"

// Without a descriptor a period can only change by opening another event, which costs as much as
// several samples. So each period is kept for longer than the last, up to a limit.
enum {
    FIRST_PERIODS = 64,
    MAX_PERIODS = 4096,
    MAX_GATHERED = 10,
    VARIATION_PERCENT = 5,
    MIN_PERIOD = 20000
};

static struct {
    uint64_t period, tick;
    bool allowed[SAMPLER_KINDS];
    bool safe_timers;
    _Atomic bool kernel_denied;
    _Atomic uint64_t phase;
} shared;

bool sampler_configure(const struct settings *settings)
{
    shared.period = NS_PER_SECOND / settings->rate;
    shared.tick = kernel_tick();
    shared.safe_timers = kernel_has_safe_cpu_timers();
    shared.phase = sys_clock(CLOCK_MONOTONIC) * HASH_GOLDEN;
    for (int kind = SAMPLER_SIGTRAP; kind < SAMPLER_KINDS; kind++)
        shared.allowed[kind] = settings->sampler == SAMPLER_AUTO;
    shared.allowed[settings->sampler] = true;
    if (settings->perf_is_fatal)
        shared.allowed[SAMPLER_SIGTRAP] = shared.allowed[SAMPLER_PERF] = false;
    // A debugger would stop at every SIGTRAP or SIGSTKFLT, but lets this one through.
    bool traced = kernel_status_number("TracerPid");
    if (traced)
        cpu_timer_signal = SIGVTALRM;
    if (traced || !kernel_has_safe_sigtrap())
        shared.allowed[SAMPLER_SIGTRAP] = false;
    return shared.allowed[SAMPLER_SIGTRAP];
}

// Scales a 64-bit fraction to below `range`.
static uint64_t portion(uint64_t fraction, uint64_t range)
{
    return (fraction >> 44) * range >> 20;
}

static uint64_t varied_period(struct sampler *sampler)
{
    sampler->random = hash_pair(sampler->random, sampler->random + 1);
    // Never very near the period that was asked for: work in step with that is the likeliest.
    uint64_t percent = shared.period / 100;
    uint64_t change = percent + portion(sampler->random, (VARIATION_PERCENT - 1) * percent);
    return sampler->random & 1 ? shared.period + change : shared.period - change;
}

static void start_ticking(struct sampler *sampler)
{
    cpu_timer_set(&sampler->timer, sampler->period, shared.period);
    sampler->ticks = cpu_ticks_read();
}

static int start_perf(struct sampler *sampler, enum sampler_kind kind)
{
    // O_ASYNC signals at once, even inside a system call, so it must stay out of the kernel.
    sampler->with_kernel = kind == SAMPLER_SIGTRAP && !shared.kernel_denied;
    int error = perf_clock_open(&sampler->clock, kind, sampler->with_kernel, sampler->period);
    if (sampler->with_kernel && (error == EACCES || error == EPERM)) {
        shared.kernel_denied = true;
        sampler->with_kernel = false;
        error = perf_clock_open(&sampler->clock, kind, false, sampler->period);
    }
    if (error || sampler->with_kernel || sampler->timer.open)
        return error;
    if (!shared.safe_timers || cpu_timer_open(&sampler->timer)) {
        recording_notice(NOTICE_NO_KERNEL_TIME, 0);
        return 0;
    }
    start_ticking(sampler);
    return 0;
}

static int start_timer(struct sampler *sampler)
{
    int error = cpu_timer_open(&sampler->timer);
    if (error)
        return error;
    if (!shared.safe_timers)
        recording_notice(NOTICE_TIMER_MAY_INTERRUPT, 0);
    // It rings at the first tick past its period, which at high rates is every tick.
    uint64_t first = roundup(sampler->period, MAX(shared.tick, 1));
    sampler->shortfall = shared.period > first ? shared.period - first : 0;
    start_ticking(sampler);
    return 0;
}

void sampler_start(struct sampler *sampler)
{
    // The first period is random, or short threads would never be sampled. Golden-ratio steps
    // spread the threads' phases more evenly than independent draws would.
    uint64_t phase = atomic_fetch_add(&shared.phase, HASH_GOLDEN);
    uint64_t first = MAX(portion(phase, shared.period), MIN_PERIOD);
    *sampler = (struct sampler){.period = first,
                                .shortfall = shared.period - first,
                                .periods_left = 1,
                                .periods_next = FIRST_PERIODS,
                                .random = phase + (uint64_t)sys_gettid()};
    int error = ENOTSUP;
    for (enum sampler_kind kind = SAMPLER_SIGTRAP; error && kind < SAMPLER_KINDS; kind++) {
        if (shared.allowed[kind])
            error = kind == SAMPLER_TIMER ? start_timer(sampler) : start_perf(sampler, kind);
        if (!error)
            sampler->kind = kind;
    }
    if (error)
        recording_notice(NOTICE_NO_SAMPLER, error);
    sampler->accounted = cpu_time_of_thread(0);
}

// Periods pile up in a long system call or in our handler, and then belong where the signal
// arrives. More in user mode means that it was blocked while the program moved on.
static bool was_held_back(uint64_t user_time, uint64_t period, uint64_t own_time)
{
    enum {
        SLACK = 4
    };
    return user_time > own_time + SLACK * period;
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
    sampler->periods_left -= (uint32_t)MIN(count, sampler->periods_left);
    sampler->accounted += count * sampler->period;
    // If the first period ended in the kernel and was dropped, the companion stands for it.
    if (sampler->shortfall && !sampler->with_kernel &&
        cpu_time_of_thread(0) > sampler->accounted + sampler->period / 2 + MIN_PERIOD)
        sampler->shortfall = 0;
    uint64_t missed = 0;
    if (periods.overflowed) {
        uint64_t now = cpu_time_of_thread(0);
        missed = now > sampler->accounted ? now - sampler->accounted : 0;
        sampler->accounted = now;
    }
    if (was_held_back(periods.user * sampler->period, shared.period, own_time))
        return count + missed / sampler->period;
    weights[WEIGHT_USER] += periods.user * sampler->period;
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
    return MIN(ran, ticked + shared.tick * (slept ? MAX_GAP_TICKS_WITH_SLEEP : MAX_GAP_TICKS));
}

static uint64_t collect_ticks(struct sampler *sampler, uint64_t own_time, uint64_t *weights)
{
    struct cpu_ticks now = cpu_ticks_read();
    uint64_t user = growth(&sampler->ticks.user, now.user);
    uint64_t kernel = growth(&sampler->ticks.kernel, now.kernel),
             step = shared.period + shared.tick;
    if (!(user + kernel))
        return 0;
    uint64_t time = time_behind_ticks(sampler, &now, user + kernel);
    uint64_t in_kernel = (uint64_t)((double)time * (double)kernel / (double)(user + kernel));
    if (was_held_back(user, step, own_time))
        return (sampler->kind == SAMPLER_TIMER ? time : in_kernel) / step;
    weights[WEIGHT_KERNEL_TICKS] += in_kernel;
    if (sampler->kind != SAMPLER_TIMER) // as a companion it gives only what perf drops
        return 0;
    weights[WEIGHT_USER_TICKS] += user ? time - MIN(in_kernel, time) : 0;
    weights[user ? WEIGHT_USER_TICKS : WEIGHT_KERNEL_TICKS] += sampler->shortfall;
    sampler->shortfall = 0;
    sampler->periods_left = 0;
    return 0;
}

uint64_t sampler_collect(struct sampler *sampler, bool timer_rang, uint64_t own_time,
                         uint64_t *weights)
{
    uint64_t lost =
        timer_rang && sampler->timer.open ? collect_ticks(sampler, own_time, weights) : 0;
    return lost + (sampler->clock.ring ? collect_periods(sampler, own_time, weights) : 0);
}

bool sampler_vary(struct sampler *sampler)
{
    if (sampler->periods_left || sampler->kind == SAMPLER_AUTO)
        return false;
    // Changing the period would be a large part of a short thread's life. So unless the first one
    // is tiny, the second sample waits for as many of them as make a usual one.
    uint64_t to_gather = (shared.period + sampler->period / 2) / sampler->period;
    if (sampler->stage == STAGE_FIRST && sampler->clock.ring && to_gather <= MAX_GATHERED) {
        sampler->stage = STAGE_GATHERING;
        sampler->periods_left = (uint32_t)to_gather;
        return false;
    }
    sampler->stage = STAGE_STEADY;
    uint64_t period = varied_period(sampler);
    sampler->periods_left = sampler->periods_next;
    sampler->periods_next = MIN(sampler->periods_next * 2, MAX_PERIODS);
    if (sampler->kind == SAMPLER_TIMER) {
        if (shared.period > shared.tick) // otherwise the tick sets the pace
            cpu_timer_set(&sampler->timer, period, period);
        return false;
    }
    // The old event goes first: a short first period would keep firing while the new one opens.
    perf_clock_close(&sampler->clock);
    sampler->period = period;
    int error = start_perf(sampler, sampler->kind);
    if (error) { // the program has used up its descriptors, or its lockable memory
        sampler_stop(sampler);
        if (start_timer(sampler) == 0)
            sampler->kind = SAMPLER_TIMER;
        else
            recording_notice(NOTICE_NO_SAMPLER, error);
    }
    sampler->accounted = cpu_time_of_thread(0);
    return true;
}

void sampler_stop(struct sampler *sampler)
{
    perf_clock_close(&sampler->clock);
    cpu_timer_close(&sampler->timer);
    sampler->kind = SAMPLER_AUTO;
}

void sampler_forget(struct sampler *sampler)
{
    *sampler = (struct sampler){0};
    shared.phase += sys_clock(CLOCK_MONOTONIC) * HASH_GOLDEN; // or all children would share one
}
