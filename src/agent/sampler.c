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
    SIGNALS_PER_CHANGE = 16,
    VARIATION_PERCENT = 5,
};

static struct {
    uint64_t period, tick;
    _Atomic bool allowed[SAMPLER_KINDS];
    bool safe_timers;
    _Atomic bool kernel_denied;
    _Atomic uint64_t phase;
} shared;

bool sampler_configure(const struct settings *settings)
{
    shared.period = NS_PER_SECOND / settings->rate;
    shared.tick = kernel_tick();
    shared.safe_timers = kernel_has_safe_cpu_timers();
    shared.kernel_denied = !kernel_defers_sigtrap();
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

bool sampler_forbid_perf(void)
{
    bool was_allowed = shared.allowed[SAMPLER_SIGTRAP] || shared.allowed[SAMPLER_PERF];
    shared.allowed[SAMPLER_TIMER] = true;
    shared.allowed[SAMPLER_SIGTRAP] = shared.allowed[SAMPLER_PERF] = false;
    return was_allowed;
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
    // O_ASYNC signals at once, even inside a system call, so it must stay out of the kernel. So
    // must the SIGTRAP of older kernels.
    sampler->with_kernel = kind == SAMPLER_SIGTRAP && !shared.kernel_denied;
    enum perf_reach reach = !sampler->with_kernel            ? PERF_USER_ONLY
                            : sampler->stage == STAGE_STEADY ? PERF_KERNEL_LONG
                                                             : PERF_KERNEL_TOO;
    int error = perf_clock_open(&sampler->clock, kind, reach, sampler->period);
    if (sampler->with_kernel && (error == EACCES || error == EPERM)) {
        shared.kernel_denied = true;
        sampler->with_kernel = false;
        error = perf_clock_open(&sampler->clock, kind, PERF_USER_ONLY, sampler->period);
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
    uint64_t first = MAX(portion(phase, shared.period), SAMPLER_MIN_PERIOD);
    *sampler = (struct sampler){.mean_period = shared.period,
                                .tick = shared.tick,
                                .period = first,
                                .shortfall = shared.period - first,
                                .periods_left = 1,
                                .periods_next = FIRST_PERIODS,
                                .random = phase + (uint64_t)sys_gettid()};
    int error = ENOTSUP;
    for (enum sampler_kind kind = SAMPLER_SIGTRAP; error && kind < SAMPLER_EXTERNAL; kind++) {
        if (shared.allowed[kind])
            error = kind == SAMPLER_TIMER ? start_timer(sampler) : start_perf(sampler, kind);
        if (!error)
            sampler->kind = kind;
        // A policy will refuse every thread, and each attempt costs a helper thread.
        if (kind != SAMPLER_TIMER && (error == EPERM || error == EACCES || error == ENOSYS))
            shared.allowed[kind] = false;
    }
    if (error)
        recording_notice(NOTICE_NO_SAMPLER, error);
    sampler->accounted = cpu_time_of_thread(0);
}

bool sampler_vary(struct sampler *sampler)
{
    if (sampler->periods_left || sampler->kind == SAMPLER_AUTO)
        return false;
    // Changing the period would be a large part of a short thread's life. So unless the first one
    // is tiny, each sample waits for as many of them as make a usual one, until their signals have
    // cost about as much as the change.
    uint64_t to_gather = (shared.period + sampler->period / 2) / sampler->period;
    if (sampler->stage != STAGE_STEADY && sampler->clock.ring && to_gather <= MAX_GATHERED &&
        sampler->gathered < SIGNALS_PER_CHANGE) {
        sampler->stage = STAGE_GATHERING;
        sampler->periods_left = (uint32_t)to_gather;
        sampler->gathered += (uint32_t)to_gather;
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
    int error = shared.allowed[sampler->kind] ? start_perf(sampler, sampler->kind) : EPERM;
    if (error) { // the program has used up its descriptors or lockable memory, or has a filter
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
