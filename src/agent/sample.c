#include "agent/sample.h"

#include <sched.h>
#include <sys/param.h>

#include "agent/arch.h"
#include "agent/jvm/peek.h"
#include "agent/own_perf_map.h"
#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/sync/sync.h"
#include "agent/weighing.h"
#include "format/budget.h"

enum {
    // The handler earns a tenth of the thread's time: one part for nine of the program's.
    PROGRAM_PARTS = 9,
    MAX_ALLOWANCE = 2 * NS_PER_MS, // enough for a cold start, when modules are found
    // The wall clock is cheap but counts time in which the thread was preempted. Past the first
    // bound the next handler uses the CPU clock; until then, the second limits the error.
    SLOW_HANDLER = 30 * NS_PER_US,
    MAX_WALL_TIME = 250 * NS_PER_US,
    MAX_DELIVERY = 50 * NS_PER_US, // of one signal after another
    READING_INTERVAL = 250 * NS_PER_MS,
    // Buffered data is written out before it is more than a small share of the whole.
    FLUSH_SHARE = 32,
    MIN_FLUSH_INTERVAL = 5 * NS_PER_MS,
    MAX_FLUSH_INTERVAL = 2 * NS_PER_SECOND,
};

void sample_reset_pacing(struct pacing *pacing)
{
    *pacing = (struct pacing){.allowance = MAX_ALLOWANCE, .was_slow = true};
}

static uint64_t sum_of(const uint64_t *weights)
{
    uint64_t sum = 0;
    for (int source = 0; source < WEIGHT_SOURCES; source++)
        sum += weights[source];
    return sum;
}

// Returns the program's time since the last signal, and keeps it as pending weights unless paused.
static uint64_t collect(struct thread *thread, enum bell bell, bool paused)
{
    struct pacing *pacing = &thread->pacing;
    uint64_t fresh[WEIGHT_SOURCES] = {0};
    uint64_t lost = weighing_collect(&thread->sampler, bell, pacing->debt, fresh);
    if (lost && !paused)
        thread_count(&thread->lost, lost);
    for (int source = 0; source < WEIGHT_SOURCES; source++) {
        uint64_t ours = source == WEIGHT_KERNEL_TICKS ? 0 : MIN(pacing->debt, fresh[source]);
        pacing->debt -= ours;
        fresh[source] -= ours;
        pacing->weights[source] += paused ? 0 : fresh[source];
    }
    thread_count(paused ? &thread->dropped : &thread->kept, sum_of(fresh));
    return sum_of(fresh);
}

// Moves the weight of each period that ended in the kernel to a sample with the kernel's frames.
// What the ring had no room for stays.
static void write_kernel_samples(struct thread *thread, struct record_sample *whole, uint64_t time)
{
    struct sampler *sampler = &thread->sampler;
    uint64_t *left = &whole->weights[WEIGHT_KERNEL];
    struct kernel_chain chain;
    for (uint64_t count = sampler->kernel_periods;
         count && *left && perf_clock_next_chain(&sampler->clock, &chain); count--) {
        struct record_sample sample = {
            .path = paths_extend(&thread->paths, (uint32_t)whole->path, chain.frames, chain.count,
                                 time),
            .cpu = whole->cpu,
            .weights[WEIGHT_KERNEL] =
                MIN(*left / count, 2 * sampler->mean_period << budget_halvings(recording_file()))};
        if (stream_write_sample(&thread->samples, &sample, time))
            *left -= sample.weights[WEIGHT_KERNEL];
    }
}

// Drops the pending weights, or raises them to stand for those that were dropped before.
static bool fits_budget(struct thread *thread)
{
    struct pacing *pacing = &thread->pacing;
    uint64_t own = sum_of(pacing->weights), period = thread->sampler.mean_period;
    if (thread->sampler.kind == SAMPLER_TIMER)
        period = MAX(period, thread->sampler.tick);
    uint64_t admitted = budget_admit(recording_file(), &pacing->phase, own, period);
    if (admitted == own)
        return true;
    for (int source = 0; source < WEIGHT_SOURCES; source++)
        pacing->weights[source] =
            (uint64_t)((double)pacing->weights[source] * (double)admitted / (double)own);
    recording_notice(NOTICE_RATE_HALVED, 0);
    return admitted != 0;
}

static void write_sample(struct thread *thread, const ucontext_t *context, uint64_t time)
{
    struct pacing *pacing = &thread->pacing;
    struct stack *stack = &thread->stack;
    struct record_sample sample = {.cpu = (uint32_t)sched_getcpu()};
    memcpy(sample.weights, pacing->weights, sizeof sample.weights);
    memset(pacing->weights, 0, sizeof pacing->weights);
    uint64_t idle = sync_blame(sum_of(sample.weights));
    if (stack_capture(stack, context) && sync_splice(stack))
        sample.path = paths_intern(&thread->paths, stack->frames, stack->count, time);
    own_perf_map_follow(stack, time);
    if (sample.path && idle)
        stream_write_sample(
            &thread->samples,
            &(struct record_sample){
                .path = sample.path, .cpu = sample.cpu, .source = SOURCE_IDLE, .count = idle},
            time);
    if (sample.path && sample.weights[WEIGHT_KERNEL])
        write_kernel_samples(thread, &sample, time);
    if (sample.path &&
        (!sum_of(sample.weights) || stream_write_sample(&thread->samples, &sample, time)))
        return;
    thread_count(&thread->lost, 1);
    int error = recording_file()->error;
    if (error) {
        recording_notice(NOTICE_WRITE_FAILED, error);
        sampler_stop(&thread->sampler);
    }
}

static void flush(struct thread *thread)
{
    recording_flush(); // first what the samples refer to
    stream_flush(&thread->paths.stream);
    stream_flush(&thread->samples);
}

static void do_periodic_work(struct thread *thread)
{
    struct pacing *pacing = &thread->pacing;
    if (pacing->sampled >= pacing->next_reading) {
        pacing->next_reading =
            pacing->sampled + ((uint64_t)READING_INTERVAL << budget_halvings(recording_file()));
        thread->samplers |= UINT64_C(1) << thread->sampler.kind;
        thread_write_reading(thread, false);
    }
    if (pacing->sampled >= pacing->next_flush) {
        uint64_t interval = MAX(pacing->sampled / FLUSH_SHARE, MIN_FLUSH_INTERVAL);
        pacing->next_flush = pacing->sampled + MIN(interval, MAX_FLUSH_INTERVAL);
        flush(thread);
    }
}

// Such a tick's signal comes together with the perf clock's, or before the program has moved on.
static enum bell tell_bell(struct thread *thread, bool timer_rang, const ucontext_t *context,
                           uint64_t time)
{
    struct pacing *pacing = &thread->pacing;
    struct registers registers;
    arch_read_registers(context, &registers);
    uint64_t pc = registers.values[REGISTER_PC];
    if (!timer_rang) {
        pacing->last_pc = pc;
        pacing->last_time = time;
        return BELL_PERF;
    }
    if (thread->sampler.period <
        2 * MAX_DELIVERY) // then periods end in deliveries, and are dropped
        return BELL_TICK;
    bool follows = pc == pacing->last_pc && time - pacing->last_time < MAX_DELIVERY;
    return follows || weighing_is_due(&thread->sampler) ? BELL_OWN_TICK : BELL_TICK;
}

static void handle(struct thread *thread, bool timer_rang, const ucontext_t *context)
{
    struct pacing *pacing = &thread->pacing;
    uint64_t time = recording_now();
    uint64_t cpu_before = pacing->was_slow ? cpu_time_of_thread(0) : 0;
    bool paused = pauses_apply(time);
    sync_keep_up(time, paused);
    if (paused && pauses_are_final(time)) {
        sampler_stop(&thread->sampler);
        thread->cpu_at_last_pause = cpu_time_of_thread(0);
        thread_write_reading(thread, false);
        flush(thread);
        return;
    }
    uint64_t fresh = collect(thread, tell_bell(thread, timer_rang, context, time), paused);
    pacing->sampled += fresh;
    pacing->allowance = MIN(pacing->allowance + (int64_t)(fresh / PROGRAM_PARTS), MAX_ALLOWANCE);

    // A skipped sample's weight goes to the next one taken, which favours no path.
    bool taken = fresh && pacing->allowance > 0;
    if (taken && !paused && fits_budget(thread))
        write_sample(thread, context, time);
    else if (fresh && !taken && !paused)
        thread_count(&thread->skipped, 1);
    perf_clock_release(&thread->sampler.clock);
    if (taken)
        do_periodic_work(thread);
    bool restarted = sampler_vary(&thread->sampler);

    uint64_t spent = cpu_before ? cpu_time_of_thread(0) - cpu_before : recording_now() - time;
    if (!cpu_before && spent > MAX_WALL_TIME) { // believed only as far as the perf clock ran too
        uint64_t ran = perf_clock_waiting(&thread->sampler.clock) * thread->sampler.period;
        spent = MIN(spent, MAX(ran, MAX_WALL_TIME));
    }
    if (taken)
        pacing->was_slow = spent > SLOW_HANDLER;
    thread_count(&thread->own_cpu, spent);
    pacing->allowance -= (int64_t)spent;
    pacing->debt = restarted ? 0 : pacing->debt + spent;
}

bool sample_on_signal(const siginfo_t *info, const ucontext_t *context)
{
    bool timer_rang = cpu_timer_sent(info);
    if (!timer_rang && !perf_clock_sent(info))
        return false;
    struct thread *thread = thread_current;
    if (!thread || peek_is_open)
        return true;
    bool counts = thread->counting.is_on;
    if (counts)
        counting_enter(thread, context);
    // One may arrive after the sampler stopped. An event's alone must cause no system call, which
    // could be that very event.
    if (thread->sampler.kind != SAMPLER_AUTO &&
        (!counts || timer_rang || weighing_is_due(&thread->sampler))) {
        thread->counting.is_echo = false;
        handle(thread, timer_rang, context);
    }
    counting_leave(thread);
    return true;
}
