#include "agent/thread.h"

#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/arch.h"
#include "agent/kernel.h"
#include "agent/pauses.h"
#include "agent/recording.h"
#include "agent/sample.h"
#include "agent/signal_stack.h"
#include "agent/signals.h"
#include "agent/sync/sync.h"
#include "base/descriptors.h"
#include "base/gate.h"

THREAD_LOCAL struct thread *thread_current;

static struct thread *_Atomic all_threads; // only grows
static struct thread *free_threads;
static struct lock lock; // for changes to both lists and the counts
static uint32_t thread_count_so_far, writer_count;
static pthread_key_t end_key;
static bool has_end_key;

static void adopt(struct thread *thread)
{
    uint32_t writer = writer_count++;
    stream_init(&thread->samples, recording_file(), STREAM_SAMPLES, writer);
    paths_init(&thread->paths, recording_file(), writer);
    thread->next = all_threads;
    all_threads = thread;
}

// One mapping: a guard page, the signal stack, then the struct.
static struct thread *allocate(void)
{
    size_t stack_size = signal_stack_size();
    char *memory = sys_map_zeroed(sys_page_size() + stack_size + sizeof(struct thread));
    if (!memory)
        return NULL;
    SYS(SYS_mprotect, memory, sys_page_size(), PROT_NONE);
    struct thread *thread = (struct thread *)(memory + sys_page_size() + stack_size);
    thread->signal_stack = (stack_t){.ss_sp = memory + sys_page_size(), .ss_size = stack_size};
    adopt(thread);
    return thread;
}

struct thread *thread_acquire(void)
{
    lock_acquire(&lock);
    struct thread *thread = free_threads;
    if (thread)
        free_threads = thread->next_free;
    else
        thread = allocate();
    if (thread)
        thread->number = thread_count_so_far++;
    lock_release(&lock);
    if (thread && thread->number)
        descriptors_count_threads(1);
    return thread;
}

void thread_release(struct thread *thread)
{
    thread->tid = 0;
    descriptors_count_threads(-1);
    lock_acquire(&lock);
    thread->next_free = free_threads;
    free_threads = thread;
    lock_release(&lock);
}

// How much of a thread's `cpu` time fell in pauses, going by the weights of the samples that were
// kept and dropped or, without any, by the present state.
static uint64_t share_of_pauses(uint64_t cpu, uint64_t kept, uint64_t dropped, bool is_paused)
{
    if (!kept)
        return dropped || is_paused ? cpu : 0;
    return (uint64_t)((double)cpu * (double)dropped / (double)(kept + dropped));
}

static uint64_t paused_part(const struct thread *thread, uint64_t cpu, uint64_t time)
{
    uint64_t sampled_until = thread->cpu_at_last_pause ? thread->cpu_at_last_pause : cpu;
    if (sampled_until < thread->cpu_at_start || cpu < sampled_until) // another thread has its place
        return 0;
    return cpu - sampled_until +
           share_of_pauses(sampled_until - thread->cpu_at_start, thread->kept, thread->dropped,
                           pauses_apply(time));
}

// From the thread's ID to its delay.
static void read_run_delay(void *word)
{
    *(uint64_t *)word = kernel_run_delay((pid_t) * (uint64_t *)word);
}

// How long the calling thread has waited for a processor; 0 unless that is measured.
static uint64_t own_run_delay(void)
{
    if (!agent_settings()->blocked)
        return 0;
    uint64_t word = (uint64_t)sys_gettid();
    descriptors_isolate(read_run_delay, &word);
    return word;
}

static struct allowance {
    uint64_t count, key;
} read_allowance(pid_t tid)
{
    unsigned long mask[1024 / (CHAR_BIT * sizeof(long))] = {0};
    struct allowance allowance = {0};
    SYS(SYS_sched_getaffinity, tid, sizeof mask, mask);
    for (size_t i = 0; i < sizeof mask / sizeof *mask; i++)
        for (unsigned long bits = mask[i]; bits; bits &= bits - 1) {
            allowance.count++;
            allowance.key = (uint32_t)hash_pair(
                allowance.key + 1, i * CHAR_BIT * sizeof(long) + (size_t)__builtin_ctzl(bits));
        }
    return allowance;
}

static struct record_thread_clock read_clock(const struct thread *thread, pid_t tid, bool ended)
{
    uint64_t time = recording_now(), cpu = cpu_time_of_thread(tid);
    struct allowance allowance = read_allowance(tid);
    return (struct record_thread_clock){.thread = thread->number,
                                        .time = time,
                                        .cpu = cpu,
                                        .own_cpu = thread->own_cpu,
                                        .lost = thread->lost,
                                        .skipped = thread->skipped,
                                        .samplers = thread->samplers,
                                        .ended = ended,
                                        .helper_cpu = thread->helper_cpu,
                                        .paused_cpu = paused_part(thread, cpu, time),
                                        .allowed_processors = allowance.count,
                                        .allowed_set = allowance.key};
}

void thread_write_reading(struct thread *thread, bool ended)
{
    uint64_t run_delay = thread->sampler.kind == SAMPLER_AUTO ? own_run_delay() : 0; // the last one
    thread_count(&thread->helper_cpu, descriptors_take_helper_time());
    struct record_thread_clock clock = read_clock(thread, 0, ended);
    clock.run_delay = run_delay;
    stream_write(&thread->samples, RECORD_THREAD_CLOCK, &clock, clock.time);
    counting_write(thread);
    char name[THREAD_NAME_SIZE] = "";
    SYS(SYS_prctl, PR_GET_NAME, name);
    struct record_thread_name named = {thread->number, clock.time, bytes_of(name)};
    if (!thread->jvm.name && strcmp(name, thread->name) != 0 &&
        stream_write(&thread->samples, RECORD_THREAD_NAME, &named, clock.time))
        memcpy(thread->name, name, sizeof name);
}

static void start_sampler(struct thread *thread, uint64_t began)
{
    if (pauses_are_final(recording_now())) {
        if (!thread->cpu_at_last_pause)
            thread->cpu_at_last_pause = began;
        return;
    }
    sampler_start(&thread->sampler);
    thread->samplers |= UINT64_C(1) << thread->sampler.kind;
    thread_count(&thread->own_cpu, thread->sampler.accounted - began);
    counting_start(thread);
    thread_count(&thread->helper_cpu, descriptors_take_helper_time());
}

static void stop_sampler(struct thread *thread, bool ended)
{
    uint64_t began = cpu_time_of_thread(0);
    counting_stop(thread);
    sampler_stop(&thread->sampler);
    thread_count(&thread->own_cpu, cpu_time_of_thread(0) - began);
    thread_write_reading(thread, ended);
}

static void start(struct thread *thread, uint64_t began)
{
    thread->own_cpu = thread->helper_cpu = thread->lost = thread->skipped = thread->samplers = 0;
    thread->kept = thread->dropped = thread->cpu_at_last_pause = 0;
    thread->cpu_at_start = began;
    thread->name[0] = '\0';
    thread->jvm = (struct jvm_thread){0};
    counting_reset(thread);
    thread->tid = sys_gettid();
    thread->samples.thread = thread->number;
    sample_reset_pacing(&thread->pacing);
    uint64_t run_delay = own_run_delay();
    struct record_thread record = {.thread = thread->number,
                                   .time = recording_now(),
                                   .tid = (uint64_t)thread->tid,
                                   .creator = thread->origin.creator,
                                   .routine = (uintptr_t)thread->origin.routine,
                                   .cpu = began,
                                   .run_delay = run_delay};
    stream_write(&thread->samples, RECORD_THREAD, &record, record.time);
    thread_current = thread;
    if (has_end_key)
        pthread_setspecific(end_key, (void *)1);
    start_sampler(thread, began);
}

// Runs however a thread ends. It asks to be called again, so that it comes after the program's
// own destructors, which are then sampled too.
static void end_thread(void *round)
{
    if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(end_key, (char *)round + 1);
        return;
    }
    struct thread *thread = thread_current;
    if (!thread || !recording_is_mine())
        return;
    uint64_t mask = signals_block_all();
    sync_end_thread();
    stop_sampler(thread, true);
    thread_current = NULL;
    if (signal_stack_remove())
        thread_release(thread);
    signals_set_mask(mask);
}

void thread_begin_first(uint64_t began)
{
    has_end_key = pthread_key_create(&end_key, end_thread) == 0;
    struct thread *thread = thread_acquire();
    if (!thread)
        return;
    stack_init_first(&thread->stack);
    signal_stack_install(&thread->signal_stack);
    start(thread, began);
}

void thread_begin_forked(uint64_t began)
{
    // The other threads' memory is left alone: they may have been changing it.
    lock = (struct lock){0};
    all_threads = free_threads = NULL;
    thread_count_so_far = writer_count = 0;
    struct thread *thread = thread_current;
    thread_current = NULL;
    if (!thread || !recording_is_mine())
        return;
    sampler_forget(&thread->sampler);
    thread->counting.lock = (struct lock){0};
    adopt(thread);
    thread->number = thread_count_so_far++;
    thread->origin = (struct thread_origin){0};
    start(thread, began);
}

void thread_begin(struct thread *thread, uint64_t frame)
{
    uint64_t began = cpu_time_of_thread(0);
    stack_init_created(&thread->stack, frame, thread->origin.stack_size);
    signal_stack_install(&thread->signal_stack);
    start(thread, began);
    sync_begin_thread(thread->origin.pool);
}

static void write_reading_of_other(struct thread *thread)
{
    pid_t tid = thread->tid;
    struct record_thread_clock clock = read_clock(thread, tid, false);
    if (!tid || !clock.cpu || tid != thread->tid) // it has just ended by itself
        return;
    clock.run_delay = agent_settings()->blocked ? kernel_run_delay(tid) : 0;
    recording_write(RECORD_THREAD_CLOCK, &clock);
    counting_write_for(thread);
    char name[THREAD_NAME_SIZE + 1];
    struct record_thread_name named = {
        clock.thread, clock.time, {name, kernel_read_task_file(tid, "/comm", name, sizeof name)}};
    if (named.name.size && !thread->jvm.name)
        recording_write(RECORD_THREAD_NAME, &named);
}

static void write_readings_of_others(void *self)
{
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        if (thread != self && thread->tid)
            write_reading_of_other(thread);
}

static void settle_others(void *self)
{
    write_readings_of_others(self);
    lock_acquire(&lock);
    for (struct thread *thread = free_threads; thread; thread = thread->next_free) {
        stream_seal(&thread->paths.stream);
        stream_seal(&thread->samples);
    }
    lock_release(&lock);
}

void thread_settle_all(void)
{
    struct thread *self = thread_current;
    sync_flush();
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        jvm_write_name(thread);
    if (self) {
        stop_sampler(self, false);
        stream_seal(&self->paths.stream);
        stream_seal(&self->samples);
    }
    descriptors_isolate(settle_others, self);
}

void thread_stop_all(void)
{
    for (struct thread *thread = all_threads; thread; thread = thread->next)
        if (thread->tid) {
            counting_stop(thread);
            sampler_stop(&thread->sampler);
        }
}

void thread_work_apart(void (*work)(void *), void *argument)
{
    uint64_t mask = signals_block_all();
    const stack_t *own = thread_current && gate_is_inside() ? &thread_current->signal_stack : NULL;
    if (own && (uintptr_t)__builtin_frame_address(0) - (uintptr_t)own->ss_sp >= own->ss_size)
        arch_call_on_stack(work, argument, (char *)own->ss_sp + own->ss_size);
    else
        work(argument);
    signals_set_mask(mask);
}

void thread_resume(void)
{
    if (thread_current)
        start_sampler(thread_current, cpu_time_of_thread(0));
}
