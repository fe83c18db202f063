#include "agent/seccomp.h"

#include "agent/agent.h"
#include "agent/filter.h"
#include "agent/own_calls.h"
#include "agent/withdrawal.h"
#include "base/sys.h"

static bool is_readable(const struct sock_fprog *filter)
{
    return sys_range_is_readable((uintptr_t)filter, sizeof *filter) && filter->len &&
           sys_range_is_readable((uintptr_t)filter->filter, filter->len * sizeof *filter->filter);
}

void seccomp_expect_filter(const struct sock_fprog *filter)
{
    agent_start();
    // Libraries probe for seccomp with a null filter, which the kernel refuses.
    if (!is_readable(filter)) {
        withdrawal_await(); // nothing seems readable once another thread has begun one
        return;
    }
    bool forbids_perf = false;
    for (const struct own_call *call = own_calls; call->number >= 0; call++) {
        if ((call->for_toggle && !agent_settings()->toggle_signal) ||
            filter_foretell(filter, call->number) <=
                (call->may_fail ? FILTER_FAILS : FILTER_ALLOWS))
            continue;
        if (!call->for_perf) {
            withdrawal_carry_out(filter_foretell(filter, SYS_rt_sigreturn) == FILTER_ALLOWS);
            return;
        }
        forbids_perf = true;
    }
    withdrawal_avoid_rare_calls(forbids_perf);
}

void seccomp_expect_strict_mode(void)
{
    agent_start();
    withdrawal_carry_out(true);
}
