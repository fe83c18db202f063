#include "profile/histogram.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_BINS = 1 << 20 // of one period; a longer one comes only from damage
};

struct filling {
    size_t metric_count;
    double *worth; // by part and metric: the cost that each unit of its weight stands for
    struct map places;
    struct histogram histogram;
    VECTOR(double) sums; // by place and metric
};

static double *find_worth(const struct profile *profile)
{
    const struct tape *tape = profile->tape;
    size_t width = profile->metrics.count;
    SCOPED_FREE uint64_t *costs = NEW_ARRAY(uint64_t, tape->sums.count * width);
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost *cost = &profile->costs.items[i];
        if (tape->witnesses.items[i] != NONE)
            costs[tape->witnesses.items[i] * width + cost->metric] += cost->weight;
    }
    double *worth = NEW_ARRAY(double, tape->part_count *width);
    VECTOR_EACH(join, &tape->joins)
        for (size_t metric = 0; metric < width && tape->sums.items[join->sum]; metric++)
            worth[join->part * width + metric] +=
                (double)costs[join->sum * width + metric] / (double)tape->sums.items[join->sum];
    return worth;
}

static void add(struct filling *filling, uint64_t number, uint32_t part, uint64_t weight)
{
    size_t width = filling->metric_count, known = filling->histogram.numbers.count;
    uint32_t place = map_intern(&filling->places, 0, number, (uint32_t)known);
    if (place == known)
        *VECTOR_ADD(&filling->histogram.numbers) = number;
    while (filling->sums.count < (place + 1) * width)
        (void)VECTOR_ADD(&filling->sums);
    for (size_t metric = 0; metric < width; metric++)
        filling->sums.items[place * width + metric] +=
            (double)weight * filling->worth[part * width + metric];
}

static void add_period(struct filling *filling, const struct filter *filter,
                       const struct tape_period *period, uint64_t width)
{
    uint64_t time = period->times.start;
    for (size_t bins = 0; time < period->times.end && bins < MOST_BINS; bins++) {
        uint64_t until = time + MIN(width - time % width, period->times.end - time);
        if (!filter_has(filter, FILTER_TIME) ||
            ranges_hold(&filter->ranges[FILTER_TIME], time, &until))
            add(filling, time / width, period->portion, until - time);
        time = until;
    }
}

// Threads without samples have no processor, and are divided as the others are.
static void round_sums(struct filling *filling, const struct profile *profile)
{
    size_t width = filling->metric_count, places = filling->histogram.numbers.count;
    struct weights *weights = &filling->histogram.weights;
    *weights = weights_create(width, places);
    for (uint32_t metric = 0; metric < width; metric++) {
        double placed = 0;
        for (size_t i = metric; i < filling->sums.count; i += width)
            placed += filling->sums.items[i];
        double factor = placed > 0 ? (double)profile_total(profile, metric) / placed : 0;
        for (size_t i = metric; i < filling->sums.count; i += width)
            weights->self[i] = weights->total[i] =
                (uint64_t)llround(filling->sums.items[i] * factor);
    }
}

struct histogram histogram_of(const struct profile *profile, uint64_t width)
{
    const struct tape *tape = profile->tape;
    SCOPED_FREE double *worth = find_worth(profile);
    struct filling filling = {profile->metrics.count, worth};
    VECTOR_EACH(moment, &tape->moments)
        add(&filling, moment->time / width, moment->portion, moment->weight);
    for (size_t i = 0; i < tape->periods.count && !tape->by_processor; i++)
        add_period(&filling, &profile->filter, &tape->periods.items[i], width);
    round_sums(&filling, profile);
    map_drop(&filling.places);
    VECTOR_FREE(&filling.sums);
    return filling.histogram;
}

void histogram_drop(struct histogram *histogram)
{
    VECTOR_FREE(&histogram->numbers);
    weights_drop(&histogram->weights);
}
