// Whether a difference between two sets of runs is more than chance. docs/comparing.md states the
// tests. Numbers are seconds or events, and NAN is not known.
#pragma once

#include "views/measures.h"

struct sides {
    size_t count;   // of all runs
    size_t current; // the first ones; the rest are the baseline
};

struct verdict {
    double now, base; // means
    double margin;    // the change that chance can explain; NAN if there is no test
    double samples;   // behind the side that has more
    bool by_spread;   // the margin is that of the spread between runs
};

struct significance {
    struct sides sides;
    const struct measures *measures;
    double *grains; // [metric * runs + run]: the weight of one sample
};

struct significance significance_create(struct sides sides, const struct measures *measures,
                                        struct profile *const *profiles);
// `numbers` has [run * measures + measure], and `verdicts` one for each measure.
void significance_judge(const struct significance *significance, const double *numbers,
                        struct verdict *verdicts);
void significance_drop(struct significance *significance);

// These take a number for each run, `stride` apart. The first only gives the means.
struct verdict significance_untested(struct sides sides, const double *numbers, size_t stride);
struct verdict significance_of_clock(struct sides sides, const double *seconds);

static inline bool verdict_is_significant(const struct verdict *verdict)
{
    return verdict->now - verdict->base > verdict->margin ||
           verdict->base - verdict->now > verdict->margin;
}
