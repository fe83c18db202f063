#include "agent/counting.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>

#include "agent/agent.h"
#include "agent/arch.h"
#include "agent/kernel.h"
#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/signals.h"
#include "agent/sync/sync.h"
#include "agent/thread.h"
#include "base/descriptors.h"
#include "format/budget.h"
#include "unwind/skid.h"

enum {
    WINDOW_TIME = 100 * NS_PER_MS,
    // As for samples of the clock: the wall clock is cheap, but goes on while the thread waits.
    SLOW_HANDLER = 30 * NS_PER_US,
    MAX_WALL_TIME = 250 * NS_PER_US,
};

static const struct event_spec *specs;
static uint64_t spec_count, tick;
static struct pace_budget budget;

void counting_configure(void)
{
    const struct settings *settings = agent_settings();
    specs = settings->events;
    spec_count = settings->event_count;
    tick = spec_count ? kernel_tick() : 0;
    pace_budget_init(&budget, settings->rate);
}

void counting_reset(struct thread *thread)
{
    struct counting *counting = &thread->counting;
    lock_acquire(&counting->lock);
    counting->is_on = counting->is_echo = false;
    counting->was_slow = true;
    for (uint64_t i = 0; i < spec_count; i++)
        counting->events[i] = (struct counted_event){.pace.period = specs[i].period};
    lock_release(&counting->lock);
}

static void charge_to_sonde(struct thread *thread, uint64_t time)
{
    thread_count(&thread->own_cpu, time);
    thread->pacing.debt += time;
}

static void note_whether_up(struct counted_event *event, uint64_t cpu)
{
    bool is_up = event->gauge.tally.page || gauge_rings(&event->gauge);
    if (is_up && event->down_since)
        event->down_for += cpu - MIN(event->down_since, cpu);
    event->down_since = is_up ? 0 : event->down_since ? event->down_since : MAX(cpu, 1);
}

static void open_gauges(void *argument)
{
    struct thread *thread = argument;
    for (uint64_t i = 0; i < spec_count; i++) {
        struct counted_event *event = &thread->counting.events[i];
        bool may_use_sigtrap = signals_ours() & SIGNAL_BIT(SIGTRAP) &&
                               (!(specs[i].traits & (TRAIT_INSIDE_CALLS | TRAIT_IN_KERNEL)) ||
                                kernel_defers_sigtrap());
        int error = gauge_rings(&event->gauge) ? 0
                    : agent_settings()->perf_is_fatal
                        ? EPERM
                        : gauge_open(&event->gauge, &specs[i], event->pace.period, may_use_sigtrap,
                                     thread->tid);
        if (error)
            recording_notice(NOTICE_NO_EVENT, error);
    }
}

// Opens whatever does not ring. Call it with the lock held.
static void open_all(struct thread *thread, uint64_t began)
{
    descriptors_isolate(open_gauges, thread);
    uint64_t cpu = cpu_time_of_thread(0);
    charge_to_sonde(thread, cpu - began);
    for (uint64_t i = 0; i < spec_count; i++)
        note_whether_up(&thread->counting.events[i], cpu);
}

static void begin_window(struct counted_event *event, uint64_t time, uint64_t program_cpu)
{
    event->window = (struct pace_window){0};
    event->window_began = time;
    event->window_cpu = program_cpu;
}

static uint64_t program_time(const struct thread *thread, uint64_t cpu)
{
    return cpu - MIN(thread->own_cpu, cpu);
}

void counting_start(struct thread *thread)
{
    struct counting *counting = &thread->counting;
    if (!spec_count)
        return;
    uint64_t cpu = cpu_time_of_thread(0);
    for (uint64_t i = 0; i < spec_count; i++)
        begin_window(&counting->events[i], recording_now(), program_time(thread, cpu));
    lock_acquire(&counting->lock);
    open_all(thread, cpu);
    counting->is_on = true;
    lock_release(&counting->lock);
    counting_leave(thread);
}

static struct counter_news listen(struct counted_event *event)
{
    struct counter_news news = gauge_drain(&event->gauge, tick);
    event->window.signals += news.rang;
    event->window.was_throttled |= news.was_throttled;
    return news;
}

// The events since the last call, less `ours`.
static uint64_t take_fresh(struct counted_event *event, uint64_t ours, bool is_own_thread)
{
    uint64_t value = MAX(gauge_read(&event->gauge, is_own_thread).value, event->seen);
    uint64_t fresh = value - event->seen;
    event->seen = value;
    return fresh - MIN(ours, fresh);
}

static void book(struct counted_event *event, uint64_t fresh, bool is_paused)
{
    event->window.events += fresh;
    event->total += is_paused ? 0 : fresh;
    event->pending = is_paused ? 0 : event->pending + fresh;
}

// What has no sample by now never gets one, since the next would be in quite another place.
static void close_books(struct thread *thread, bool is_own_thread)
{
    bool is_paused = pauses_apply(recording_now()), is_live = true;
    struct counted_event *events = thread->counting.events;
    for (struct counted_event *event = events; event < events + spec_count; event++) {
        listen(event);
        book(event, take_fresh(event, 0, is_own_thread), is_paused);
        is_live &= gauge_is_live(&event->gauge);
    }
    if (!is_live && is_own_thread) // a context switch brings the others up to date
        sys_sleep(1);
    for (struct counted_event *event = events; event < events + spec_count; event++) {
        uint64_t fresh = take_fresh(event, 0, is_own_thread);
        book(event, gauge_is_live(&event->gauge) ? 0 : fresh, is_paused);
        event->pending = 0;
    }
}

void counting_mark_edge(struct thread *thread)
{
    if (!thread->counting.is_on)
        return;
    lock_acquire(&thread->counting.lock);
    close_books(thread, true);
    lock_release(&thread->counting.lock);
}

void counting_stop(struct thread *thread)
{
    struct counting *counting = &thread->counting;
    if (!counting->is_on)
        return;
    lock_acquire(&counting->lock);
    close_books(thread, thread == thread_current);
    for (uint64_t i = 0; i < spec_count; i++) {
        struct counted_event *event = &counting->events[i];
        gauge_close(&event->gauge, thread == thread_current);
        event->seen = event->gauge.earlier.value;
    }
    counting->is_on = counting->is_echo = false;
    lock_release(&counting->lock);
}

struct due_sample {
    uint64_t index, count, address;
};

static void write_samples(struct thread *thread, const ucontext_t *context,
                          const struct due_sample *due, size_t count, uint64_t time)
{
    struct counting *counting = &thread->counting;
    struct stack *stack = &thread->stack;
    uint64_t cpu_before = counting->was_slow ? cpu_time_of_thread(0) : 0;
    bool has_stack = stack_capture(stack, context) && sync_splice(stack);
    uint64_t leaf = has_stack ? stack->frames[0] : 0;
    for (size_t i = 0; i < count; i++) {
        struct record_sample sample = {.cpu = (uint32_t)sched_getcpu(),
                                       .source = SOURCE_FIRST_EVENT + due[i].index,
                                       .count = due[i].count};
        if (has_stack) {
            stack->frames[0] = skid_undo(&stack->walker, leaf, due[i].address);
            sample.path = paths_intern(&thread->paths, stack->frames, stack->count, time);
        }
        if (!sample.path || !stream_write_sample(&thread->samples, &sample, time))
            counting->events[due[i].index].lost++;
    }
    uint64_t spent = cpu_before ? cpu_time_of_thread(0) - cpu_before : recording_now() - time;
    counting->was_slow = spent > SLOW_HANDLER;
    if (!cpu_before && spent > MAX_WALL_TIME) {
        uint64_t ran = perf_clock_waiting(&thread->sampler.clock) * thread->sampler.period;
        spent = MIN(spent, MAX(ran, MAX_WALL_TIME));
    }
    charge_to_sonde(thread, spent);
    for (size_t i = 0; i < count; i++)
        counting->events[due[i].index].window.handler += spent / count;
}

// Right after a sample, so that no part of a period is lost with the old counter.
static void review_period(struct thread *thread, uint64_t index, uint64_t time)
{
    struct counted_event *event = &thread->counting.events[index];
    const struct event_spec *spec = &specs[index];
    if (event->window.signals < PACE_WINDOW && !event->window.was_throttled &&
        time - event->window_began < WINDOW_TIME)
        return;
    uint64_t cpu = cpu_time_of_thread(0), program_cpu = program_time(thread, cpu);
    event->window.cpu = program_cpu - MIN(event->window_cpu, program_cpu);
    bool changed = pace_choose(&event->pace, spec, &event->window, &budget);
    begin_window(event, time, program_cpu);
    if (!changed)
        return;
    if (!(spec->traits & TRAIT_AUTOMATIC))
        recording_notice(NOTICE_PERIOD_RAISED, 0);
    lock_acquire(&thread->counting.lock);
    gauge_silence(&event->gauge, true);
    open_all(thread, cpu);
    lock_release(&thread->counting.lock);
}

static bool has_moved(struct counting *counting, const ucontext_t *context)
{
    struct registers registers;
    arch_read_registers(context, &registers);
    uint64_t pc = registers.values[REGISTER_PC], sp = registers.values[REGISTER_SP];
    bool moved = pc != counting->last_pc || sp != counting->last_sp;
    counting->last_pc = pc;
    counting->last_sp = sp;
    return moved;
}

// Stores the samples that are due, and gives their number.
static size_t find_due(struct counting *counting, const struct counter_news *news,
                       const uint64_t *fresh, uint64_t events, bool is_paused,
                       struct due_sample *due)
{
    size_t count = 0;
    for (uint64_t i = 0; i < events; i++) {
        struct counted_event *event = &counting->events[i];
        book(event, fresh[i], is_paused);
        counting->is_echo &= !fresh[i];
        // Without fresh events, it was the last signal's own return that ended the period.
        if (!fresh[i] || !news[i].rang || is_paused)
            continue;
        if (!budget_admit(recording_file(), &event->phase, 1, 1))
            continue;
        due[count++] =
            (struct due_sample){i, event->pending, event_spec_culprit(&specs[i], news[i].address)};
        event->pending = 0;
    }
    return count;
}

void counting_enter(struct thread *thread, const ucontext_t *context)
{
    struct counting *counting = &thread->counting;
    struct counter_news news[EVENTS_MAX];
    uint64_t fresh[EVENTS_MAX], count = spec_count;
    struct due_sample due[EVENTS_MAX];
    lock_acquire(&counting->lock);
    for (uint64_t i = 0; i < count; i++) { // first, since even reading the time can be an event
        news[i] = listen(&counting->events[i]);
        fresh[i] = take_fresh(&counting->events[i], specs[i].echo, true);
    }
    uint64_t time = recording_now();
    bool rang = false; // else it is the clock's signal, which no call of ours can have caused
    bool moved = has_moved(counting, context);
    for (uint64_t i = 0; i < count; i++) {
        rang |= news[i].rang;
        counting->events[i].window.has_moved |= moved;
    }
    counting->is_echo = !moved && rang;
    size_t due_count = find_due(counting, news, fresh, count, pauses_apply(time), due);
    lock_release(&counting->lock);
    if (pauses_are_final(time) || recording_file()->error) {
        counting_stop(thread);
        return;
    }
    if (due_count)
        write_samples(thread, context, due, due_count, time);
    // An event that is throttled, or that only the handler itself rings, needs a review too.
    for (uint64_t i = 0; i < count; i++) {
        const struct pace_window *window = &counting->events[i].window;
        if (news[i].rang || window->was_throttled || window->signals > 2 * PACE_WINDOW)
            review_period(thread, i, time);
    }
}

void counting_leave(struct thread *thread)
{
    struct counting *counting = &thread->counting;
    if (!counting->is_on)
        return;
    lock_acquire(&counting->lock);
    for (uint64_t i = 0; i < spec_count; i++) {
        listen(&counting->events[i]);
        take_fresh(&counting->events[i], 0, true);
    }
    lock_release(&counting->lock);
}

// A reader adds later samples to the count, so it leaves out the events that wait for one.
static struct record_count describe(const struct thread *thread, uint64_t index, uint64_t cpu)
{
    const struct counted_event *event = &thread->counting.events[index];
    struct counter_reading reading = gauge_read(&event->gauge, false);
    uint64_t life = cpu - MIN(thread->cpu_at_start, cpu) + 1;
    uint64_t down = event->down_for + (event->down_since ? cpu - MIN(event->down_since, cpu) : 0);
    bool was_never_up = event->down_since && !reading.value && !reading.enabled;
    if (specs[index].traits & TRAIT_TALLIED || was_never_up)
        reading.enabled = reading.running = was_never_up ? 0 : life - MIN(down, life);
    return (struct record_count){.thread = thread->number,
                                 .time = recording_now(),
                                 .source = SOURCE_FIRST_EVENT + index,
                                 .value = event->total - event->pending,
                                 .enabled = was_never_up ? life : reading.enabled + down,
                                 .running = reading.running,
                                 .lost = event->lost};
}

void counting_write(struct thread *thread)
{
    uint64_t cpu = spec_count ? cpu_time_of_thread(0) : 0;
    bool all_ring = true;
    for (uint64_t i = 0; i < spec_count; i++) {
        struct record_count count = describe(thread, i, cpu);
        stream_write(&thread->samples, RECORD_COUNT, &count, count.time);
        all_ring &= gauge_rings(&thread->counting.events[i].gauge);
    }
    if (all_ring || !thread->counting.is_on)
        return;
    lock_acquire(&thread->counting.lock); // the program may have had no descriptor to spare
    open_all(thread, cpu);
    lock_release(&thread->counting.lock);
}

void counting_write_for(struct thread *thread)
{
    struct counting *counting = &thread->counting;
    if (!spec_count)
        return;
    uint64_t cpu = cpu_time_of_thread(thread->tid);
    lock_acquire(&counting->lock);
    bool is_paused = pauses_apply(recording_now());
    for (uint64_t i = 0; i < spec_count; i++) {
        struct counted_event *event = &counting->events[i];
        struct record_count count = describe(thread, i, cpu);
        uint64_t value = gauge_read(&event->gauge, false).value;
        count.value = event->total + (is_paused ? 0 : value - MIN(event->seen, value));
        recording_write(RECORD_COUNT, &count);
    }
    lock_release(&counting->lock);
}
