#include "agent/plan.h"

#include "agent/perf_clock.h"

bool plan_suits_external_sampler(const struct plan *plan)
{
    enum unmeasured_reason reason = plan->reason;
    return reason == UNMEASURED_STATIC || reason == UNMEASURED_MUSL || reason == UNMEASURED_GO ||
           reason == UNMEASURED_SANITIZER;
}

void plan_choose(struct plan *plan, const struct settings *settings)
{
    bool is_forced = settings->sampler == SAMPLER_EXTERNAL;
    bool is_wanted = plan->reason ? plan_suits_external_sampler(plan) &&
                                        (is_forced || settings->sampler == SAMPLER_AUTO)
                                  : is_forced;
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
