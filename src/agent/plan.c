#include "agent/plan.h"

#include "agent/perf_clock.h"

static bool suits_external_sampler(enum unmeasured_reason reason)
{
    return reason == UNMEASURED_STATIC || reason == UNMEASURED_MUSL || reason == UNMEASURED_GO ||
           reason == UNMEASURED_SANITIZER;
}

void plan_choose(struct plan *plan, const struct settings *settings)
{
    bool is_wanted = settings->sampler == SAMPLER_AUTO
                         ? suits_external_sampler(plan->reason)
                         : settings->sampler == SAMPLER_EXTERNAL &&
                               (!plan->reason || suits_external_sampler(plan->reason));
    struct perf_clock probe;
    if (is_wanted && !settings->perf_is_fatal && !perf_clock_open(&probe, SAMPLER_PERF, false, 0))
        plan->approach = APPROACH_EXTERNAL;
    else
        plan_fall_back(plan);
}

void plan_fall_back(struct plan *plan)
{
    bool takes_agent = !plan->reason || plan->reason == UNMEASURED_SANITIZER;
    plan->approach = takes_agent ? APPROACH_AGENT : APPROACH_NONE;
}
