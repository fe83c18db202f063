#include "profile/imports.h"

void imports_declare(struct profile *profile, const struct survey *survey, struct map *metrics)
{
    profile->facts.imported = true;
    profile->facts.lacks_samples |= (survey->run.imported & IMPORT_LACKS_SAMPLES) != 0;
    VECTOR_EACH(event, &survey->events) {
        bool is_time = event->flags & EVENT_IS_TIME;
        uint32_t index = profile_metric(profile, event->name.chars, is_time);
        struct metric *metric = &profile->metrics.items[index];
        if (metric->is_time != is_time) {
            profile_warn(profile,
                         "%s is a time in only some of the runs, so the others' is left out; "
                         "import with another --metric",
                         metric->name);
            continue;
        }
        metric->unit = event->unit.size ? event->unit.chars : NULL;
        metric->lacks_samples |= (event->flags & EVENT_LACKS_SAMPLES) != 0;
        metric->is_known = true;
        metric->runs++;
        metric->enabled++; // it counts as measured all along, even if it has no sample
        metric->running++;
        map_intern(metrics, 0, event->source, index);
    }
    for (uint32_t index = METRIC_CPU; index <= METRIC_KERNEL; index++)
        profile->metrics.items[index].is_known = profile->metrics.items[index].runs != 0;
    map_intern(metrics, 0, SUM_CPU, METRIC_CPU); // for the samples, even without their time
}

void imports_charge(struct profile *profile, const struct image *image, const struct map *metrics,
                    const uint32_t *threads, struct slicer *slicer)
{
    VECTOR_EACH(sum, &image->sums) {
        uint32_t metric = map_find(metrics, 0, sum->source), thread = threads[sum->thread];
        if (metric == NONE)
            continue;
        if (sum->weight)
            *VECTOR_ADD(&profile->costs) = (struct cost){thread, sum->node, metric, sum->weight};
        if (slicer && sum->samples)
            slicer_add_hit(slicer,
                           (struct hit){thread, sum->node, metric, STACK_COMPLETE, sum->samples});
        profile->metrics.items[metric].samples += sum->samples;
        if (metric != METRIC_CPU)
            continue;
        profile->threads.items[thread].samples += sum->samples;
        profile->facts.samples += sum->samples;
        profile->facts.complete += sum->samples;
    }
}

struct error *imports_check_filter(const struct filter *filter, const struct survey *survey,
                                   const char *experiment)
{
    static const enum filter_kind kinds[] = {FILTER_TIME, FILTER_MARK, FILTER_CPU};
    for (size_t i = 0; survey->run.imported && i < COUNT_OF(kinds); i++)
        if (filter_has(filter, kinds[i]))
            return error_failure("%s was imported, and does not say when or where each sample was "
                                 "taken; leave %s out",
                                 experiment, filter_names[kinds[i]]);
    return NULL;
}
