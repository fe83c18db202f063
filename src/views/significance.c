#include "views/significance.h"

#include <math.h>

#include "base/sys.h"

// Two-sided, at 99%.
static const double NORMAL_LIMIT = 2.576;
// A time that is measured and not sampled counts as a sample for each of these.
static const double CLOCK_GRAIN = 0.001;

// While threads keep falling asleep, which is when chance decides what is seen.
static const double PERIODS_A_LOOK = 2;

struct summary {
    double runs, mean, squares;
    double grain; // what one sample adds to the mean
};

// Student's t, two-sided at 95%.
static double student_limit(double freedom)
{
    static const double limits[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306};
    size_t known = COUNT_OF(limits);
    return freedom <= (double)known ? limits[(size_t)freedom - 1]
                                    : 1.96 + 2.37 / freedom + 3.1 / (freedom * freedom);
}

// `grains` may be NULL.
static void summarize(struct sides sides, const double *numbers, size_t stride,
                      const double *grains, struct summary both[2])
{
    both[0] = both[1] = (struct summary){0};
    for (size_t run = 0; run < sides.count; run++) {
        struct summary *side = &both[run >= sides.current];
        double number = numbers[run * stride], distance = number - side->mean;
        if (isnan(number))
            continue;
        side->mean += distance / ++side->runs;
        side->squares += distance * (number - side->mean);
        side->grain += grains ? grains[run] : 0;
    }
    for (struct summary *side = both; side < both + 2; side++) {
        side->mean = side->runs ? side->mean : NAN;
        side->grain = side->runs ? side->grain / (side->runs * side->runs) : NAN;
    }
}

static void allow_for_spread(struct verdict *verdict, const struct summary both[2])
{
    if (both[0].runs < 2 || both[1].runs < 2)
        return;
    double freedom = both[0].runs + both[1].runs - 2;
    double margin = student_limit(freedom) * sqrt((both[0].squares + both[1].squares) / freedom *
                                                  (1 / both[0].runs + 1 / both[1].runs));
    verdict->by_spread = margin > verdict->margin || isnan(verdict->margin);
    verdict->margin = verdict->by_spread ? margin : verdict->margin;
}

// The samples are Poisson counts, with one mean if nothing changed. The last term corrects for
// their being whole numbers.
static struct verdict judge_counts(const struct summary both[2])
{
    double a = both[0].grain, b = both[1].grain;
    struct verdict verdict = {both[0].mean, both[1].mean};
    verdict.margin = NORMAL_LIMIT * sqrt(verdict.now * b + verdict.base * a) + (a + b) / 2;
    verdict.samples = a > 0 && b > 0 ? fmax(verdict.now / a, verdict.base / b) : 0;
    allow_for_spread(&verdict, both);
    return verdict;
}

struct verdict significance_untested(struct sides sides, const double *numbers, size_t stride)
{
    struct summary both[2];
    summarize(sides, numbers, stride, NULL, both);
    return (struct verdict){both[0].mean, both[1].mean, NAN};
}

struct verdict significance_of_clock(struct sides sides, const double *seconds)
{
    struct summary both[2];
    summarize(sides, seconds, 1, NULL, both);
    for (struct summary *side = both; side < both + 2; side++)
        side->grain = CLOCK_GRAIN / side->runs;
    return judge_counts(both);
}

// A run without a sample of the metric would have taken them as the others did.
static void find_grains(double *grains, struct profile *const *profiles, size_t count,
                        uint32_t index)
{
    double coarsest = 0, largest = 0;
    for (size_t run = 0; run < count; run++) {
        const struct metric *metric = &profiles[run]->metrics.items[index];
        double total = (double)profile_total(profiles[run], index);
        total = metric->is_time ? total / NS_PER_SECOND : total;
        grains[run] = metric->samples ? total / (double)metric->samples : 0;
        // One sample of a long wait stands for many looks, and is known to within one of them.
        uint64_t rate = profiles[run]->facts.requested_rate;
        if (metric->is_time && index > METRIC_KERNEL && (rate || !profiles[run]->facts.imported))
            grains[run] = rate ? PERIODS_A_LOOK / (double)rate : CLOCK_GRAIN;
        coarsest = fmax(coarsest, grains[run]);
        largest = fmax(largest, total);
    }
    for (size_t run = 0; run < count; run++) {
        grains[run] = grains[run] > 0 ? grains[run] : coarsest > 0 ? coarsest : largest;
        if (profiles[run]->metrics.items[index].lacks_samples)
            grains[run] = NAN;
    }
}

struct significance significance_create(struct sides sides, const struct measures *measures,
                                        struct profile *const *profiles)
{
    double *grains = NEW_ARRAY(double, sides.count * measures->plain / 2);
    for (uint32_t metric = 0; metric < measures->plain / 2; metric++)
        find_grains(&grains[metric * sides.count], profiles, sides.count, metric);
    return (struct significance){sides, measures, grains};
}

// Adds to each derived measure's variance what a standard error of each input does to it.
static void propagate(const struct measures *measures, const struct summary *inputs, double *means,
                      double *variances)
{
    SCOPED_FREE double *up = NEW_ARRAY(double, 2 * measures->count);
    double *down = up + measures->count;
    for (size_t i = 0; i < measures->plain; i++)
        means[i] = up[i] = down[i] = inputs[2 * i].mean;
    measures_derive(measures, means);
    for (size_t i = 0; i < measures->plain; i++) {
        double grain = inputs[2 * i].grain, error = sqrt((means[i] + grain) * grain);
        if (isnan(error))
            continue;
        up[i] += error;
        down[i] = fmax(down[i] - error, 0);
        measures_derive(measures, up);
        measures_derive(measures, down);
        for (size_t j = measures->plain; j < measures->count; j++)
            variances[j] += isnan(up[j]) || isnan(down[j])
                                ? INFINITY
                                : pow(fmax(fabs(up[j] - means[j]), fabs(down[j] - means[j])), 2);
        up[i] = down[i] = means[i];
    }
}

// They come from the means of their inputs, which different runs may have measured.
static void judge_derived(const struct measures *measures, const struct summary *summaries,
                          struct verdict *verdicts)
{
    SCOPED_FREE double *now = NEW_ARRAY(double, 3 * measures->count);
    double *base = now + measures->count, *variances = base + measures->count;
    propagate(measures, summaries, now, variances);
    propagate(measures, summaries + 1, base, variances);
    for (size_t i = measures->plain; i < measures->count; i++) {
        verdicts[i] = (struct verdict){now[i], base[i], NORMAL_LIMIT * sqrt(variances[i])};
        VECTOR_EACH(step, &measures->derived.formulas.each.items[(i - measures->plain) / 2].steps) {
            if (step->operation != 'm')
                continue;
            size_t input = 2 * (size_t)step->metric + i % 2;
            verdicts[i].samples = fmax(verdicts[i].samples, verdicts[input].samples);
            if (isnan(summaries[2 * input].grain + summaries[2 * input + 1].grain))
                verdicts[i].margin = NAN;
        }
        allow_for_spread(&verdicts[i], &summaries[2 * i]);
    }
}

void significance_judge(const struct significance *significance, const double *numbers,
                        struct verdict *verdicts)
{
    const struct measures *measures = significance->measures;
    struct sides sides = significance->sides;
    SCOPED_FREE struct summary *summaries = NEW_ARRAY(struct summary, 2 * measures->count);
    for (size_t i = 0; i < measures->count; i++)
        summarize(sides, numbers + i, measures->count,
                  i < measures->plain ? &significance->grains[i / 2 * sides.count] : NULL,
                  &summaries[2 * i]);
    for (size_t i = 0; i < measures->plain; i++)
        verdicts[i] = judge_counts(&summaries[2 * i]);
    if (measures->count > measures->plain)
        judge_derived(measures, summaries, verdicts);
}

void significance_drop(struct significance *significance)
{
    free(significance->grains);
}
