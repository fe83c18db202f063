#include "profile/slicer.h"

#include <sys/param.h>

#include "base/sys.h"

#define ALL_THREADS NONE  // as a thread
#define WHOLE_THREAD NONE // as a node
#define LIFETIME NONE     // as a metric

enum {
    LONG_THREAD = 20 * NS_PER_MS
};

// The weight of one thread's samples on one node. That of `cpu` is only the time in user mode,
// except for a whole thread.
struct portion {
    uint32_t thread, node, metric;
    uint64_t all, kept;
};

static bool cuts_samples(const struct profile *profile)
{
    const struct filter *filter = &profile->filter;
    return profile->tape || filter_has(filter, FILTER_CPU) || filter_has(filter, FILTER_TIME) ||
           filter_has(filter, FILTER_MARK);
}

void slicer_begin_run(struct slicer *slicer, const struct survey *survey, const struct map *metrics)
{
    slicer->survey = survey;
    slicer->metrics = metrics;
    if (filter_has(&slicer->profile->filter, FILTER_MARK))
        phases_read(&slicer->phases, survey, &slicer->profile->filter);
}

static uint32_t timeline_of(const struct slicer *slicer, const struct image_file *file,
                            uint64_t thread_number)
{
    return filter_has(&slicer->profile->filter, FILTER_MARK)
               ? phases_timeline(&slicer->phases, (size_t)(file - slicer->survey->images.items),
                                 thread_number)
               : NONE;
}

// Lowers `*until` to where the answer may change.
static bool keeps_moment(const struct slicer *slicer, uint32_t timeline, uint64_t time,
                         uint64_t *until)
{
    const struct filter *filter = &slicer->profile->filter;
    if (filter_has(filter, FILTER_TIME) && !ranges_hold(&filter->ranges[FILTER_TIME], time, until))
        return false;
    return timeline == NONE || phases_keep(&slicer->phases, timeline, time, until);
}

// How much of a period --time and --mark keep. Adds those pieces to `pieces`, unless it is NULL.
static uint64_t keep_of_period(const struct slicer *slicer, uint32_t timeline, struct range period,
                               struct ranges *pieces)
{
    uint64_t kept = 0;
    for (uint64_t time = period.start, until; time < period.end; time = until) {
        until = period.end;
        if (!keeps_moment(slicer, timeline, time, &until))
            continue;
        kept += until - time;
        if (pieces)
            *VECTOR_ADD(&pieces->each) = (struct range){time, until};
    }
    return kept;
}

double slicer_share_of(const struct slicer *slicer, const struct image_file *file,
                       uint64_t thread_number, uint64_t end, uint64_t duration)
{
    uint32_t timeline = timeline_of(slicer, file, thread_number);
    end = survey_run_time(slicer->survey, file, end);
    duration = MIN(duration, end);
    if (!duration)
        return keeps_moment(slicer, timeline, end, &(uint64_t){0});
    return (double)keep_of_period(slicer, timeline, (struct range){end - duration, end}, NULL) /
           (double)duration;
}

void slicer_add_kept_times(const struct slicer *slicer, const struct image_file *file,
                           uint64_t thread_number, struct ranges *times)
{
    keep_of_period(
        slicer, timeline_of(slicer, file, thread_number),
        (struct range){survey_run_time(slicer->survey, file, file->start.time), INT64_MAX}, times);
    ranges_join(times);
}

static uint64_t key_of(uint32_t node, uint32_t metric)
{
    return (uint64_t)node << 32 | metric;
}

static uint32_t add_portion(struct slicer *slicer, struct portion portion)
{
    uint32_t index =
        map_intern(&slicer->portion_index, portion.thread, key_of(portion.node, portion.metric),
                   (uint32_t)slicer->portions.count);
    if (index == slicer->portions.count) {
        *VECTOR_ADD(&slicer->portions) = portion;
    } else {
        slicer->portions.items[index].all += portion.all;
        slicer->portions.items[index].kept += portion.kept;
    }
    return index;
}

static void add_period(struct slicer *slicer, struct portion portion, struct range times)
{
    uint32_t index = add_portion(slicer, portion);
    if (slicer->profile->tape)
        *VECTOR_ADD(&slicer->profile->tape->periods) = (struct tape_period){times, index};
}

static void add_hit(struct slicer *slicer, const struct sighting *sighting, uint32_t metric)
{
    struct profile *profile = slicer->profile;
    if (profile->tape && !profile->filter.kinds)
        return;
    uint32_t index = map_intern(&slicer->hit_index, sighting->thread,
                                key_of(sighting->node, metric << 8 | sighting->stack_end),
                                (uint32_t)profile->hits.count);
    if (index == profile->hits.count)
        *VECTOR_ADD(&profile->hits) =
            (struct hit){sighting->thread, sighting->node, metric, sighting->stack_end};
    profile->hits.items[index].samples++;
}

static void add_weight(struct slicer *slicer, const struct sighting *sighting, uint32_t metric,
                       uint64_t time, uint64_t weight, bool is_kept)
{
    if (!weight || !cuts_samples(slicer->profile))
        return;
    uint32_t index = add_portion(slicer, (struct portion){sighting->thread, sighting->node, metric,
                                                          weight, is_kept ? weight : 0});
    if (slicer->profile->tape && is_kept)
        tape_add_moment(slicer->profile->tape, index, time, weight);
}

static bool keeps_processor(struct slicer *slicer, uint64_t processor)
{
    const struct filter *filter = &slicer->profile->filter;
    uint32_t fresh = (uint32_t)slicer->processor_index.count;
    if (filter_has(filter, FILTER_CPU) && processor < NONE &&
        map_intern(&slicer->processor_index, 0, processor, fresh) == fresh)
        *VECTOR_ADD(&slicer->processors.each) = (struct range){processor, processor + 1};
    return filter_admits(filter, FILTER_CPU, processor);
}

void slicer_add_sample(struct slicer *slicer, const struct sighting *sighting,
                       const struct record_sample *sample)
{
    if (!sample->source && !cuts_samples(slicer->profile)) { // the usual case is quicker
        add_hit(slicer, sighting, METRIC_CPU);
        if (sample->weights[WEIGHT_KERNEL] || sample->weights[WEIGHT_KERNEL_TICKS])
            add_hit(slicer, sighting, METRIC_KERNEL);
        return;
    }
    uint32_t timeline = timeline_of(slicer, sighting->file, sighting->thread_number);
    uint64_t time = survey_run_time(slicer->survey, sighting->file, sighting->time);
    bool is_here = keeps_processor(slicer, sample->cpu);
    bool is_kept = is_here && keeps_moment(slicer, timeline, time, &(uint64_t){0});
    struct tape *tape = slicer->profile->tape;
    uint64_t moment = tape && tape->by_processor ? sample->cpu : time;
    if (sample->source) {
        uint32_t metric = map_find(slicer->metrics, 0, sample->source);
        if (metric == NONE)
            return;
        // A wait is one sample however long it is, so an edge of the slice may lie inside it.
        if (is_here && sample->source < SOURCE_IDLE && sample->count && time) {
            struct range wait = {time - MIN(sample->count, time), time};
            uint64_t kept = keep_of_period(slicer, timeline, wait, NULL);
            is_kept = kept != 0;
            struct portion portion = {sighting->thread, sighting->node, metric,
                                      wait.end - wait.start, kept};
            if (tape && tape->by_processor)
                tape_add_moment(tape, add_portion(slicer, portion), moment, kept);
            else if (cuts_samples(slicer->profile))
                add_period(slicer, portion, wait);
        } else {
            add_weight(slicer, sighting, metric, moment, sample->count, is_kept);
        }
        if (is_kept)
            add_hit(slicer, sighting, metric);
        return;
    }
    uint64_t user = sample->weights[WEIGHT_USER] + sample->weights[WEIGHT_USER_TICKS],
             kernel = sample->weights[WEIGHT_KERNEL] + sample->weights[WEIGHT_KERNEL_TICKS];
    slicer->all += user + kernel;
    slicer->on_processors += is_here ? user + kernel : 0;
    add_weight(slicer, sighting, METRIC_CPU, moment, user, is_kept);
    add_weight(slicer, sighting, METRIC_KERNEL, moment, kernel, is_kept);
    if (is_kept)
        add_hit(slicer, sighting, METRIC_CPU);
    if (is_kept && kernel)
        add_hit(slicer, sighting, METRIC_KERNEL);
}

static void add_lifetime(struct slicer *slicer, const struct image *image,
                         const struct image_file *file, uint32_t index, const struct thread *thread)
{
    const struct image_thread *own = &image->threads.items[index];
    uint64_t end = own->clock.ended && own->start.thread ? own->clock.time
                                                         : MAX(image->last_time, file->end.time);
    struct range life = {
        survey_run_time(slicer->survey, file, MAX(own->start.time, file->start.time)),
        survey_run_time(slicer->survey, file, end)};
    life.end = MAX(life.end, life.start + 1);
    const struct filter *filter = &slicer->profile->filter;
    bool counts = filter_has(filter, FILTER_MARK) && thread_is_listed(thread, filter);
    uint64_t kept = keep_of_period(slicer, timeline_of(slicer, file, own->start.thread), life,
                                   counts ? &slicer->covered : NULL);
    add_period(slicer, (struct portion){index, WHOLE_THREAD, LIFETIME, life.end - life.start, kept},
               life);
}

void slicer_end_image(struct slicer *slicer, const struct image *image,
                      const struct image_file *file, const uint32_t *threads)
{
    struct profile *profile = slicer->profile;
    for (uint32_t i = 0; i < image->threads.count; i++)
        add_lifetime(slicer, image, file, i, &profile->threads.items[threads[i]]);
    for (; slicer->first_portion < slicer->portions.count; slicer->first_portion++) {
        struct portion *portion = &slicer->portions.items[slicer->first_portion];
        portion->thread = threads[portion->thread];
    }
    for (; slicer->first_hit < profile->hits.count; slicer->first_hit++) {
        struct hit *hit = &profile->hits.items[slicer->first_hit];
        hit->thread = threads[hit->thread];
    }
    map_drop(&slicer->portion_index);
    map_drop(&slicer->hit_index);
}

void slicer_add_hit(struct slicer *slicer, struct hit hit)
{
    if (slicer->profile->tape)
        return;
    *VECTOR_ADD(&slicer->profile->hits) = hit;
    slicer->first_hit++;
}

void slicer_forget(struct slicer *slicer)
{
    slicer->first_hit = slicer->first_portion = slicer->portions.count = 0;
}

void slicer_end_run(struct slicer *slicer, uint64_t wall)
{
    if (!filter_has(&slicer->profile->filter, FILTER_MARK))
        keep_of_period(slicer, NONE, (struct range){0, wall}, &slicer->covered);
    ranges_join(&slicer->covered);
    VECTOR_EACH(range, &slicer->covered.each)
        slicer->wall += range->end - range->start;
    slicer->covered.each.count = 0;
    phases_drop(&slicer->phases);
    slicer->phases = (struct phases){0};
}

static void add_to_sum(struct slicer *slicer, uint32_t part, struct portion portion)
{
    uint32_t sum = add_portion(slicer, portion);
    if (slicer->profile->tape)
        *VECTOR_ADD(&slicer->profile->tape->joins) = (struct tape_join){part, sum};
}

// Joins the portions of a thread's images, and adds those of all threads and of whole threads.
static void sum_portions(struct slicer *slicer)
{
    size_t count = slicer->portions.count;
    SCOPED_FREE struct portion *parts = slicer->portions.items;
    memset(&slicer->portions, 0, sizeof slicer->portions);
    for (uint32_t i = 0; i < count; i++) {
        struct portion portion = parts[i];
        add_to_sum(slicer, i, portion);
        if (portion.node == WHOLE_THREAD)
            continue;
        add_to_sum(
            slicer, i,
            (struct portion){ALL_THREADS, portion.node, portion.metric, portion.all, portion.kept});
        portion.node = WHOLE_THREAD;
        portion.metric = portion.metric == METRIC_KERNEL ? METRIC_CPU : portion.metric;
        add_to_sum(slicer, i, portion);
    }
}

// NULL if it has no weight.
static const struct portion *find_portion(const struct slicer *slicer, uint32_t thread,
                                          uint32_t node, uint32_t metric)
{
    uint32_t index = map_find(&slicer->portion_index, thread, key_of(node, metric));
    return index < slicer->portions.count && slicer->portions.items[index].all
               ? &slicer->portions.items[index]
               : NULL;
}

// The samples that speak for a cost, or else its thread's life. May be NULL.
static const struct portion *find_witness(const struct slicer *slicer, const struct cost *cost)
{
    const struct portion *whole = find_portion(slicer, cost->thread, WHOLE_THREAD, cost->metric);
    whole = whole ? whole : find_portion(slicer, cost->thread, WHOLE_THREAD, METRIC_CPU);
    if (!whole)
        return find_portion(slicer, cost->thread, WHOLE_THREAD, LIFETIME);
    if (slicer->profile->nodes.items[cost->node].site == SITE_SONDE)
        return whole;
    const struct portion *own = find_portion(slicer, cost->thread, cost->node, cost->metric);
    // Else it may be borrowed from a sibling. That is all the work of a short thread, whose life
    // tells when it was done; in a long one it would put a function where that never ran.
    if (!own && cost->metric <= METRIC_KERNEL && whole->all >= LONG_THREAD)
        own = find_portion(slicer, ALL_THREADS, cost->node, cost->metric);
    return own ? own : whole;
}

static double share_of(const struct slicer *slicer, const struct portion *witness)
{
    double share = witness ? (double)witness->kept / (double)witness->all : 0;
    if (!witness || witness->metric != LIFETIME ||
        !filter_has(&slicer->profile->filter, FILTER_CPU))
        return share;
    return slicer->all ? share * (double)slicer->on_processors / (double)slicer->all : 0;
}

static void warn_of_idle_processors(struct slicer *slicer)
{
    const struct filter *filter = &slicer->profile->filter;
    if (!filter_has(filter, FILTER_CPU) || !slicer->processors.each.count)
        return;
    VECTOR_EACH(processor, &slicer->processors.each)
        if (filter_admits(filter, FILTER_CPU, processor->start))
            return;
    SCOPED(text) wanted = {0};
    SCOPED(text) used = {0};
    ranges_join(&slicer->processors);
    ranges_describe(&wanted, &filter->ranges[FILTER_CPU]);
    ranges_describe(&used, &slicer->processors);
    profile_warn_of_filter(slicer->profile, FILTER_CPU, wanted.chars,
                           "the samples were taken on %s", used.chars);
}

void slicer_cut(struct slicer *slicer)
{
    struct profile *profile = slicer->profile;
    if (!cuts_samples(profile))
        return;
    struct tape *tape = profile->tape;
    if (tape) {
        tape->part_count = slicer->portions.count;
        VECTOR_RESERVE(&tape->witnesses, profile->costs.count);
        tape->witnesses.count = profile->costs.count;
    }
    sum_portions(slicer);
    // Backwards, since a cost of `kernel` decides for that of `cpu` before it.
    const struct portion *witness = NULL;
    bool is_decided = false;
    for (size_t i = profile->costs.count; i--;) {
        struct cost *cost = &profile->costs.items[i];
        witness = is_decided ? witness : find_witness(slicer, cost);
        is_decided = cost->metric == METRIC_KERNEL;
        if (tape)
            tape->witnesses.items[i] =
                witness ? (uint32_t)(witness - slicer->portions.items) : NONE;
        if (!tape || profile->filter.kinds)
            cost->weight = tape_scale(cost->weight, share_of(slicer, witness));
    }
    for (size_t i = 0; tape && i < slicer->portions.count; i++)
        *VECTOR_ADD(&tape->sums) = slicer->portions.items[i].kept;
    if (tape)
        tape_trim(tape);
    profile->facts.wall = slicer->wall;
    warn_of_idle_processors(slicer);
}

void slicer_drop(struct slicer *slicer)
{
    phases_drop(&slicer->phases);
    ranges_drop(&slicer->covered);
    ranges_drop(&slicer->processors);
    VECTOR_FREE(&slicer->portions);
    map_drop(&slicer->portion_index);
    map_drop(&slicer->hit_index);
    map_drop(&slicer->processor_index);
}
