#include "blocked/observed.h"

#include "format/system_calls.h"
#include <sys/param.h>

#include "base/text.h"
#include "external/procfs.h"

enum {
    LEAST_PREEMPTED = NS_PER_MS // that is worth a sample
};

struct observed *observed_create(struct observer *observer, const struct newborn *newborn,
                                 uint64_t since)
{
    struct observed *process = NEW(struct observed);
    *process = (struct observed){newborn->pid, observer, observer->common};
    struct record_image *image = &process->image;
    SCOPED_FREE char *path = string_format("/proc/%d/ns/pid", newborn->pid);
    struct stat status;
    if (newborn->own_tid != newborn->tid && stat(path, &status) == 0)
        image->pid_namespace = status.st_ino;
    image->pid = (uint64_t)newborn->own_tid;
    image->flags = IMAGE_OFF_CPU;
    image->cpu = procfs_cpu_time(newborn->pid);
    image->real_time += since - image->time;
    image->time = since;
    return process;
}

static bool has_thread(const struct observed *process, pid_t tid)
{
    VECTOR_EACH(thread, &process->threads)
        if (thread->view.tid == tid)
            return true;
    return false;
}

void observed_add_thread(struct observed *process, const struct newborn *newborn, uint64_t since,
                         bool is_new)
{
    if (has_thread(process, newborn->tid))
        return;
    struct observed_thread *thread = VECTOR_ADD(&process->threads);
    thread->view = thread_view_open(process->pid, newborn->tid);
    struct sighting first = {0};
    if (!is_new)
        thread_view_look(&thread->view, &first);
    thread->off.last = (struct sighting){since, first.cpu, first.run_delay, first.turns};
    thread->start = (struct record_thread){.thread = process->threads_so_far++,
                                           .time = since,
                                           .tid = (uint64_t)newborn->own_tid,
                                           .cpu = first.cpu,
                                           .run_delay = first.run_delay};
}

void observed_add_all_threads(struct observed *process, uint64_t since, bool are_new)
{
    SCOPED(map) known = {0};
    VECTOR_EACH(thread, &process->threads)
        map_intern(&known, 0, (uint64_t)thread->view.tid, 0);
    SCOPED(thread_ids) ids = procfs_threads(process->pid);
    struct newborn newborn;
    VECTOR_EACH(tid, &ids.tids)
        if (map_find(&known, 0, (uint64_t)*tid) == NONE && census_read(*tid, &newborn))
            observed_add_thread(process, &newborn, since, are_new);
}

static void write_pauses(struct observed *process, uint64_t time)
{
    for (uint64_t cause = 0; process->log && cause < PAUSE_CAUSES; cause++) {
        bool holds = process->observer->holds[cause];
        if (holds != process->holds[cause])
            image_log_pause(process->log, &(struct record_pause){time, cause, holds});
        process->holds[cause] = holds;
    }
}

static void open_log(struct observed *process)
{
    if (process->is_open)
        return;
    process->is_open = true;
    process->log = image_log_open(process->observer->settings, &process->image);
    process->memory = (struct observed_memory){&process->observer->files, process->log};
    write_pauses(process, process->image.time);
}

static struct lane *lane_of(struct observed *process, struct observed_thread *thread)
{
    open_log(process);
    if (!thread->lane)
        thread->lane = image_log_add_thread(process->log, &thread->start);
    return thread->lane;
}

static void write_time(struct observed *process, struct observed_thread *thread, uint64_t source,
                       uint32_t path, uint64_t weight)
{
    struct record_sample sample = {.path = path, .source = source, .count = weight};
    if (weight && lane_of(process, thread))
        stream_write_sample(&thread->lane->samples, &sample, thread->off.last.time);
}

static void write_blocked(struct observed *process, struct observed_thread *thread)
{
    write_time(process, thread, SOURCE_BLOCKED, thread->path, thread->blocked);
    thread->blocked = 0;
}

static void write_preempted(struct observed *process, struct observed_thread *thread)
{
    write_time(process, thread, SOURCE_PREEMPTED, 0, thread->preempted);
    thread->preempted = 0;
}

static void write_all(struct observed *process, struct observed_thread *thread)
{
    write_blocked(process, thread);
    write_preempted(process, thread);
    const struct sighting *last = &thread->off.last;
    struct record_thread_clock clock = {.thread = thread->start.thread,
                                        .time = last->time,
                                        .cpu = last->cpu,
                                        .run_delay = last->run_delay};
    image_log_write(thread->lane, RECORD_THREAD_CLOCK, &clock, clock.time);
}

// Gives 0 if the place is not known.
static uint32_t find_path(struct observed *process, struct observed_thread *thread,
                          const struct sighting *now)
{
    if (!lane_of(process, thread))
        return 0;
    if (now->denial) {
        image_log_notice(process->log, NOTICE_NO_BLOCKED_STACKS, now->time);
        return 0;
    }
    struct copied_stack *stack = process->observer->stack;
    if (!observed_memory_walk(&process->memory, stack, &thread->view, now))
        return 0;
    struct paths *paths = &thread->lane->paths;
    uint64_t call = frame_make(FRAME_SYSTEM_CALL, system_call_address(now->system_call));
    return paths_extend(paths, paths_intern(paths, stack->frames, stack->count, now->time), &call,
                        1, now->time);
}

// True if another sleep has begun.
static bool take_sighting(struct observed *process, struct observed_thread *thread,
                          const struct sighting *now)
{
    bool sleeps_on = sighting_is_same_sleep(&thread->off.last, now);
    if (!sleeps_on)
        write_blocked(process, thread);
    struct off_step step = off_time_advance(&thread->off, now, process->observer->is_quiet);
    write_time(process, thread, SOURCE_BLOCKED, thread->path, step.slept_on);
    write_time(process, thread, SOURCE_PREEMPTED, thread->path, step.waking);
    bool is_new_sleep = now->state == SIGHTED_ASLEEP && !sleeps_on;
    if (is_new_sleep)
        thread->path = find_path(process, thread, now);
    thread->blocked += step.blocked;
    thread->preempted += step.preempted;
    if (thread->preempted >= LEAST_PREEMPTED)
        write_preempted(process, thread);
    return is_new_sleep;
}

static void end_thread(struct observed *process, struct observed_thread *thread)
{
    write_all(process, thread);
    if (thread->lane)
        thread->lane->in_use = false;
    thread_view_drop(&thread->view);
    *thread = process->threads.items[--process->threads.count];
}

bool observed_look(struct observed *process)
{
    bool has_new_sleep = false;
    for (size_t i = process->threads.count; i--;) {
        struct observed_thread *thread = &process->threads.items[i];
        struct sighting now;
        if (!thread_view_look(&thread->view, &now))
            end_thread(process, thread);
        else if (now.state != SIGHTED_DEAD)
            has_new_sleep |= take_sighting(process, thread, &now);
    }
    write_pauses(process, sys_clock(CLOCK_MONOTONIC));
    return has_new_sleep;
}

void observed_flush(struct observed *process, uint64_t time)
{
    VECTOR_EACH(thread, &process->threads) {
        lane_of(process, thread);
        write_all(process, thread);
    }
    image_log_flush(process->log, time);
}

void observed_destroy(struct observed *process, uint64_t time)
{
    while (process->threads.count)
        end_thread(process, process->threads.items);
    image_log_close(process->log, (struct record_image_end){time, IMAGE_DETACHED});
    observed_memory_drop(&process->memory);
    VECTOR_FREE(&process->threads);
    free(process);
}
