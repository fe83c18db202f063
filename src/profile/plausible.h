// An open chunk has no checksum, so damage in it shows only as what cannot have happened: more CPU
// time than there was time. The bounds are generous, since a whole file must never break them.
#pragma once

#include <sys/param.h>

#include "base/sys.h"
#include "format/records.h"

// Whether `threads` can have used `cpu` between the image's start and `time`.
static inline bool plausible_use(const struct record_image *image, uint64_t cpu, uint64_t time,
                                 uint64_t threads)
{
    // A first sample stands for a whole period, and two sources may count the same time.
    uint64_t slack = 100 * NS_PER_MS + 2 * NS_PER_SECOND / MAX(image->rate, 1);
    uint64_t elapsed = time - MIN(image->time, time);
    return cpu <= slack || (cpu - slack) / (2 * threads) <= elapsed;
}

// The same for a CPU clock, which an exec does not reset.
static inline bool plausible_clock(const struct record_image *image, uint64_t cpu, uint64_t time,
                                   uint64_t threads)
{
    return plausible_use(image, cpu - MIN(image->cpu, cpu), time, threads);
}

static inline bool plausible_reading(const struct record_image *image,
                                     const struct record_thread_clock *clock)
{
    return plausible_clock(image, MAX(clock->cpu, clock->paused_cpu), clock->time, 1) &&
           plausible_use(image, MAX(clock->own_cpu, clock->helper_cpu), clock->time, 1);
}

// `earlier` is the weight of its thread's samples before it.
static inline bool plausible_sample(const struct record_image *image,
                                    const struct record_sample *sample, uint64_t time,
                                    uint64_t earlier)
{
    uint64_t sum = earlier;
    for (int source = 0; source < WEIGHT_SOURCES; source++)
        if (__builtin_add_overflow(sum, sample->weights[source], &sum))
            return false;
    return plausible_use(image, sum, time, 1);
}

static inline bool plausible_end(const struct record_image *image,
                                 const struct record_image_end *end, uint64_t threads)
{
    enum {
        UNSEEN_THREADS = 512 // that were busy all along, though the agent never met them
    };
    return !end->time || (end->time >= image->time &&
                          plausible_clock(image, end->cpu, end->time, threads + UNSEEN_THREADS));
}
