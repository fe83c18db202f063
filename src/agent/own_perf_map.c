#include "agent/own_perf_map.h"

#include "agent/perf_map.h"
#include "agent/recording.h"
#include "base/descriptors.h"

// A program without a map may still have partial stacks, and must not pay for each.
#define SEARCH_INTERVAL (20 * NS_PER_MS)

static struct perf_map map;
static struct lock lock;
static uint64_t next_search; // 0 until a stack has wanted the map

struct errand {
    uint64_t time;
    bool is_last;
};

static void skip(void *unused)
{
    (void)unused;
    perf_map_skip(&map);
}

void own_perf_map_begin(void)
{
    lock = (struct lock){0};
    next_search = 0;
    if (perf_map_begin(&map, "", sys_getpid(), sys_getuid(), UINT64_MAX))
        descriptors_isolate(skip, NULL);
}

static void write_lines(void *errand, struct bytes lines)
{
    recording_write(RECORD_PERF_MAP,
                    &(struct record_perf_map){((const struct errand *)errand)->time, lines});
}

static void copy(void *errand)
{
    perf_map_read(&map, ((const struct errand *)errand)->is_last, write_lines, errand);
}

static void catch_up(struct errand errand)
{
    int error;
    if (!map.is_believed) // a server may have changed its user
        map.owner = sys_getuid();
    if (perf_map_has_news(&map, errand.is_last, &error))
        descriptors_isolate(copy, &errand);
    if (error)
        recording_notice(NOTICE_PERF_MAP_REFUSED, error);
}

void own_perf_map_follow(struct stack *stack, uint64_t time)
{
    if (!stack->walker.met_unknown_code || !lock_try(&lock))
        return;
    stack->walker.met_unknown_code = false;
    if (map.is_believed || time >= next_search) {
        next_search = time + SEARCH_INTERVAL;
        catch_up((struct errand){time});
    }
    stack->walker.expects_unknown_code = map.is_believed;
    lock_release(&lock);
}

void own_perf_map_settle(void)
{
    lock_acquire(&lock);
    if (next_search)
        catch_up((struct errand){recording_now(), true});
    lock_release(&lock);
}
