#include "agent/plan.h"

#include <errno.h>

#include "agent/perf_clock.h"

void plan_choose(struct plan *plan, const struct settings *settings)
{
    bool is_forced = settings->sampler == SAMPLER_EXTERNAL;
    bool is_wanted = plan->reason ? unmeasured_needs_external(plan->reason) &&
                                        (is_forced || settings->sampler == SAMPLER_AUTO)
                                  : is_forced;
    is_wanted &= !plan->needs.twin_agent; // the external sampler has one word size
    struct perf_clock probe;
    int error = settings->perf_is_fatal ? EPERM
                : is_wanted             ? perf_clock_open(&probe, SAMPLER_PERF, PERF_USER_ONLY, 0)
                                        : ENOTSUP;
    plan->approach = APPROACH_EXTERNAL;
    if (error)
        plan_fall_back(plan, error);
}

void plan_fall_back(struct plan *plan, int error)
{
    bool takes_agent = !plan->reason || plan->reason == UNMEASURED_SANITIZER;
    plan->approach = takes_agent ? APPROACH_AGENT : APPROACH_NONE;
    plan->error = error;
}
