#include "blocked/monitor.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/identity.h"
#include "base/hash.h"
#include "blocked/observed.h"
#include "external/external.h"

enum {
    // Between looks, in periods of the sampling rate and in multiples of what a look costs: while
    // threads keep falling asleep, and when none has for a while.
    BUSY_PERIODS = 2,
    BUSY_COSTS = 20,
    QUIET_PERIODS = 8,
    QUIET_COSTS = 250,
    MAX_PERIOD = 5 * NS_PER_MS,
    BUSY_AT_FIRST = 100 * NS_PER_MS,
    BUSY_AFTER_SLEEP = NS_PER_SECOND / 2,
    COST_MEMORY = 8,
    FULL_COUNT_INTERVAL = NS_PER_SECOND / 4, // it finds what the quick way has missed
    FULL_COUNT_COSTS = 1000,
    FLUSH_SHARE = 32, // of the run so far
    MIN_FLUSH_INTERVAL = 20 * NS_PER_MS,
    MAX_FLUSH_INTERVAL = 2 * NS_PER_SECOND,
};

struct monitor {
    pthread_t thread;
    int stop; // an eventfd
    struct host host;
    struct observer observer;
    struct schedule schedule;
    struct census census;
    VECTOR(struct observed *) processes;
    uint64_t last_look, busy_until, next_full_count, next_flush;
    uint64_t cost, random;
};

struct error *monitor_check(void)
{
    SCOPED(thread_view) view = thread_view_open(getpid(), sys_gettid());
    struct sighting own;
    struct newborn self;
    if (!census_read(getpid(), &self) || self.own_tid != getpid() || self.parent != getppid())
        return error_failure("--blocked needs the /proc of this PID namespace; mount it, as "
                             "'unshare --mount-proc' does");
    if (!thread_view_look(&view, &own) || !own.turns)
        return error_failure("--blocked needs /proc/PID/schedstat, which this kernel does not "
                             "fill in; use one with CONFIG_SCHED_INFO, or leave out --blocked");
    return NULL;
}

static struct observed *find_process(const struct monitor *monitor, pid_t pid)
{
    VECTOR_EACH(process, &monitor->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

static void add_process(struct monitor *monitor, const struct newborn *newborn, bool is_new)
{
    struct observed *process = observed_create(&monitor->observer, newborn, monitor->last_look);
    observed_add_all_threads(process, monitor->last_look, is_new);
    *VECTOR_ADD(&monitor->processes) = process;
}

static void take_newborn(void *context, const struct newborn *newborn)
{
    struct monitor *monitor = context;
    struct observed *process = find_process(monitor, newborn->pid);
    if (process)
        observed_add_thread(process, newborn, monitor->last_look, true);
    else if (newborn->pid == newborn->tid && find_process(monitor, newborn->parent))
        add_process(monitor, newborn, true);
}

static void find_newborns(struct monitor *monitor, uint64_t now)
{
    if (census_take_new(&monitor->census, take_newborn, monitor) && now < monitor->next_full_count)
        return;
    uint64_t began = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    census_take_all(&monitor->census, take_newborn, monitor);
    VECTOR_EACH(process, &monitor->processes)
        observed_add_all_threads(*process, monitor->last_look, false);
    uint64_t cost = sys_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    monitor->next_full_count = now + MAX(FULL_COUNT_INTERVAL, FULL_COUNT_COSTS * cost);
}

static void look(struct monitor *monitor, uint64_t now)
{
    bool *holds = monitor->observer.holds;
    holds[PAUSE_BY_TIME] = now < monitor->schedule.begin;
    holds[PAUSE_INVERTED] = schedule_is_inverted(&monitor->schedule, now);
    find_newborns(monitor, now);
    for (size_t i = monitor->processes.count; i--;) {
        struct observed *process = monitor->processes.items[i];
        if (observed_look(process))
            monitor->busy_until = now + BUSY_AFTER_SLEEP;
        if (!process->threads.count) {
            observed_destroy(process, now);
            monitor->processes.items[i] = monitor->processes.items[--monitor->processes.count];
        }
    }
    monitor->last_look = now;
    if (now < monitor->next_flush)
        return;
    VECTOR_EACH(process, &monitor->processes)
        observed_flush(*process, now);
    uint64_t interval = (now - monitor->observer.common.time) / FLUSH_SHARE;
    monitor->next_flush = now + MIN(MAX(interval, MIN_FLUSH_INTERVAL), MAX_FLUSH_INTERVAL);
}

// It varies by half either way, to stay out of step with the program.
static uint64_t time_to_rest(struct monitor *monitor, uint64_t now)
{
    uint64_t period = MIN(NS_PER_SECOND / monitor->observer.settings->rate, MAX_PERIOD);
    monitor->observer.is_quiet = now >= monitor->busy_until;
    uint64_t mean = !monitor->observer.is_quiet
                        ? MAX(BUSY_PERIODS * period, BUSY_COSTS * monitor->cost)
                        : MAX(QUIET_PERIODS * period, QUIET_COSTS * monitor->cost);
    monitor->random = hash_pair(monitor->random, now);
    return mean / 2 + monitor->random % (mean + 1);
}

// False when it is told to stop.
static bool rest(const struct monitor *monitor, uint64_t time)
{
    struct timespec timeout = {(time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND)};
    return ppoll(&(struct pollfd){monitor->stop, POLLIN}, 1, &timeout, NULL) <= 0;
}

static void *run(void *argument)
{
    struct monitor *monitor = argument;
    external_ask_for_room();
    uint64_t now = monitor->last_look, cpu = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t end = monitor->schedule.end;
    for (bool goes_on = true; goes_on && now < end && monitor->processes.count;) {
        goes_on = rest(monitor, MIN(time_to_rest(monitor, now), end - now));
        look(monitor, now = sys_clock(CLOCK_MONOTONIC));
        // A rare, slow look, as one that opens libraries, must not keep the next ones away.
        uint64_t before = cpu;
        cpu = sys_clock(CLOCK_THREAD_CPUTIME_ID);
        uint64_t cost = MIN(cpu - before, 2 * monitor->cost + 100 * NS_PER_US);
        monitor->cost = (monitor->cost * (COST_MEMORY - 1) + cost) / COST_MEMORY;
    }
    monitor->observer.holds[PAUSE_BY_TIME] |= now >= end;
    VECTOR_EACH(process, &monitor->processes)
        observed_destroy(*process, now);
    monitor->processes.count = 0;
    return NULL;
}

static void destroy(struct monitor *monitor)
{
    VECTOR_EACH(process, &monitor->processes)
        observed_destroy(*process, monitor->last_look);
    VECTOR_FREE(&monitor->processes);
    census_drop(&monitor->census);
    code_files_drop(&monitor->observer.files);
    copied_stack_destroy(monitor->observer.stack);
    close(monitor->stop);
    free(monitor);
}

struct monitor *monitor_start(const struct settings *settings, pid_t pid, bool is_new)
{
    struct monitor *monitor = NEW(struct monitor);
    struct observer *observer = &monitor->observer;
    observer->settings = settings;
    observer->common = identity_of_host(&monitor->host, settings);
    observer->files.policy = (enum keep_policy)settings->keep;
    observer->stack = copied_stack_create(&observer->files);
    schedule_init(&monitor->schedule, settings);
    monitor->stop = eventfd(0, EFD_CLOEXEC);
    monitor->census = census_open(pid);
    monitor->last_look = observer->common.time;
    monitor->busy_until = monitor->last_look + BUSY_AT_FIRST;
    monitor->next_full_count = monitor->next_flush = monitor->last_look + BUSY_AT_FIRST;
    struct newborn first;
    if (!is_new) { // children that it has already are not sampled
        census_take_new(&monitor->census, take_newborn, monitor);
        census_take_all(&monitor->census, take_newborn, monitor);
    }
    if (census_read(pid, &first))
        add_process(monitor, &first, is_new);
    if (observer->stack && monitor->stop >= 0 &&
        !pthread_create(&monitor->thread, NULL, run, monitor))
        return monitor;
    destroy(monitor);
    return NULL;
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor)
        return;
    eventfd_write(monitor->stop, 1);
    pthread_join(monitor->thread, NULL);
    destroy(monitor);
}
