#include "agent/event_pace.h"

#include <sys/param.h>

#include "base/sys.h"

enum {
    PROGRAM_PARTS = 9,           // of a thread's time, for one of Sonde's
    SIGNAL_COST = 4 * NS_PER_US, // which no clock of the handler's can see
    CREDIT = 2 * NS_PER_SECOND,  // some hundred thousand samples
    LEAST_SAMPLES = 200,         // so that a period is at most half a percent of the count
    MAX_PERIOD = 0x7fffffff,     // a prime, and what every counter can hold
};

void pace_budget_init(struct pace_budget *budget, uint64_t rate)
{
    budget->interval = NS_PER_SECOND / rate;
    budget->credit = CREDIT;
}

uint64_t pace_prime(uint64_t number)
{
    for (number = MIN(number, MAX_PERIOD);; number++) {
        uint32_t divisor = 2;
        while (divisor * divisor <= number && (uint32_t)number % divisor)
            divisor += 1 + divisor % 2;
        if (divisor * divisor > number)
            return number;
    }
}

// A watchpoint is meant to catch every access, so it starts as if its period were fixed.
static bool is_fixed(const struct pace *pace, const struct event_spec *spec)
{
    return !pace->is_overruled && (spec->access || !(spec->traits & TRAIT_AUTOMATIC));
}

bool pace_choose(struct pace *pace, const struct event_spec *spec, const struct pace_window *window,
                 struct pace_budget *budget)
{
    bool is_automatic = spec->traits & TRAIT_AUTOMATIC;
    // A watchpoint's trap costs about as much as the signal, whatever the period.
    uint64_t unseen =
        spec->access && !is_automatic && window->events ? 0 : window->signals * SIGNAL_COST;
    uint64_t own = window->handler + unseen;
    uint64_t program = window->cpu - MIN(unseen, window->cpu / 2) + 1;
    int64_t excess = (int64_t)own - (int64_t)(program / PROGRAM_PARTS);
    pace->events += window->events;
    // By what Sonde's handler does. That happens now and then to any event, and often beside one
    // that is frequent. It is no harm as long as the program gets on.
    bool rings_itself =
        excess > 0 && !window->events && !window->has_moved && window->signals >= PACE_WINDOW;
    bool must_grow = window->was_throttled || rings_itself;
    if (is_fixed(pace, spec)) {
        if (!must_grow && (excess <= 0 || atomic_fetch_sub(&budget->credit, excess) > excess))
            return false;
        pace->is_overruled = must_grow = true;
    }

    uint64_t interval = MAX(spec->rate ? NS_PER_SECOND / spec->rate : budget->interval,
                            own / MAX(window->signals, 1) * PROGRAM_PARTS);
    double fitting = (double)window->events * (double)interval / (double)program;
    uint64_t wanted = (uint64_t)MIN(fitting, (double)MAX_PERIOD);
    if (spec->traits & TRAIT_TALLIED)
        wanted = MIN(wanted, pace->events / LEAST_SAMPLES);
    wanted = MAX(wanted, is_automatic ? spec->least_period : spec->period);
    // A change costs several samples, so it must be worth that.
    if (must_grow)
        wanted = MAX(wanted, 2 * pace->period);
    else if (wanted < 2 * pace->period && wanted > pace->period / 4)
        return false;
    uint64_t before = pace->period;
    pace->period = must_grow && before >= MAX_PERIOD ? before : pace_prime(wanted);
    return pace->period != before;
}
