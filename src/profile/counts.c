#include "profile/counts.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/wide.h"

void counts_declare(struct profile *profile, const struct survey *survey, struct map *metrics)
{
    VECTOR_EACH(event, &survey->events) {
        uint32_t index = profile_metric(profile, event->name.chars, false);
        struct metric *metric = &profile->metrics.items[index];
        if (metric->is_time) // only in a damaged file
            continue;
        metric->meaning = event->meaning.size ? event->meaning.chars : NULL;
        bool is_user_only = (event->flags & EVENT_USER_ONLY) != 0;
        if (metric->runs && metric->is_user_only != is_user_only)
            profile_warn(profile,
                         "%s includes the kernel in only some of the runs; record them all as one "
                         "user",
                         metric->name);
        metric->is_user_only |= is_user_only;
        metric->runs++;
        map_intern(metrics, 0, event->source, index);
    }
}

static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over)
{
    return over ? MIN(wide_scale(value, times, over), INT64_MAX) : 0;
}

// A counter that took turns with others missed events in proportion to the time that it was off.
static uint64_t for_whole_time(uint64_t value, const struct record_count *reading)
{
    return reading->running && reading->running < reading->enabled
               ? scaled(value, reading->enabled, reading->running)
               : value;
}

void counts_charge(struct profile *profile, const struct image *image, const struct map *metrics,
                   const uint32_t *threads)
{
    SCOPED_FREE uint64_t *left = NEW_ARRAY(uint64_t, image->tallies.count);
    for (size_t i = 0; i < image->tallies.count; i++) {
        const struct tally *tally = &image->tallies.items[i];
        left[i] = for_whole_time(tally->reading.value + tally->after_reading, &tally->reading);
    }
    VECTOR_EACH(entry, &image->counted) {
        const struct tally *tally = &image->tallies.items[entry->tally];
        uint32_t metric = map_find(metrics, 0, tally->source);
        uint64_t weight = MIN(for_whole_time(entry->weight, &tally->reading), left[entry->tally]);
        left[entry->tally] -= weight;
        if (metric != NONE && weight)
            *VECTOR_ADD(&profile->costs) =
                (struct cost){threads[tally->thread], entry->node, metric, weight};
    }
    for (size_t i = 0; i < image->tallies.count; i++) {
        const struct tally *tally = &image->tallies.items[i];
        uint32_t index = map_find(metrics, 0, tally->source);
        if (index == NONE)
            continue;
        struct metric *metric = &profile->metrics.items[index];
        metric->samples += tally->samples;
        metric->lost += tally->reading.lost;
        metric->enabled += tally->reading.enabled;
        metric->running += MIN(tally->reading.running, tally->reading.enabled);
        metric->is_known |= tally->reading.running || tally->samples;
        if (left[i])
            *VECTOR_ADD(&profile->costs) =
                (struct cost){threads[tally->thread],
                              profile_node(profile, NODE_ROOT, SITE_UNSAMPLED), index, left[i]};
    }
}

void counts_warn(struct profile *profile)
{
    VECTOR_EACH(metric, &profile->metrics) {
        if (metric->is_time)
            continue;
        if (!metric->is_known)
            profile_warn(profile,
                         "%s was not counted: it never had a counter; record fewer events at "
                         "once, and name the experiments together",
                         metric->name);
        else if (metric_is_scaled(metric))
            profile_warn(profile,
                         "%s is an estimate: it had a counter for %.0f%% of the time, and is "
                         "scaled up; record fewer events at once for exact counts",
                         metric->name, 100.0 * (double)metric->running / (double)metric->enabled);
        if (metric->is_known && string_starts_with(metric->name, "mem:") &&
            !profile_total(profile, (uint32_t)(metric - profile->metrics.items)))
            profile_warn(profile,
                         "%s never fired; an address from nm holds only in a program that is "
                         "linked with -no-pie",
                         metric->name);
        if (metric->lost > metric->samples / 100 + 1)
            profile_warn(profile,
                         "%" PRIu64 " samples of %s were lost, and their events are <unsampled>; "
                         "give it a longer period",
                         metric->lost, metric->name);
    }
}
