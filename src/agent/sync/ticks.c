#include "agent/sync/ticks.h"

#include <sys/param.h>

#include "agent/recording.h"
#include "base/descriptors.h"

_Atomic bool ticks_are_cycles;
uint64_t ticks_overhead, ticks_per_microsecond;

static struct lock lock;
static bool is_forbidden;
static struct ticks_scale first, fixed = {.nanoseconds = 1};

uint64_t ticks_from_time(void)
{
    return fixed.ticks + (uint64_t)((double)(recording_now() - fixed.time) / fixed.nanoseconds);
}

// An interrupt between the readings would spoil the pair, so the closest of a few is taken.
static struct ticks_scale read_both(void)
{
    struct ticks_scale best = {0};
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = ticks_now(), time = recording_now(), gap = ticks_now() - before;
        if (gap < least)
            best = (struct ticks_scale){before + gap / 2, time};
        least = MIN(least, gap);
    }
    return best;
}

struct ticks_scale ticks_scale(void)
{
    struct ticks_scale now = read_both();
    now.nanoseconds = now.ticks > first.ticks && now.time > first.time
                          ? (double)(now.time - first.time) / (double)(now.ticks - first.ticks)
                          : 1;
    return now;
}

static void ask_kernel(void *is_trusted)
{
    char name[sizeof SYS_TICKS_SOURCE + 1];
    sys_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
                  sizeof name);
    *(bool *)is_trusted = strcmp(name, SYS_TICKS_SOURCE) == 0;
}

static void configure(void)
{
    bool is_trusted = false;
    descriptors_isolate(ask_kernel, &is_trusted);
    ticks_are_cycles = is_trusted && !is_forbidden;
    first = read_both();
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < 100; i++) {
        uint64_t before = ticks_now(), gap = ticks_now() - before;
        least = MIN(least, gap);
    }
    ticks_overhead = least;
    ticks_per_microsecond = (uint64_t)(NS_PER_US / ticks_scale().nanoseconds) + 1;
}

void ticks_configure(void)
{
    lock_acquire(&lock);
    if (!ticks_per_microsecond)
        configure();
    lock_release(&lock);
}

void ticks_avoid_cycle_counter(void)
{
    if (ticks_are_cycles)
        fixed = ticks_scale();
    ticks_are_cycles = false;
    is_forbidden = true;
    recording_avoid_cycle_counter();
}
