#include "agent/sync/gomp_sites.h"

#include <errno.h>

#include "agent/agent.h"
#include "agent/sync/sync.h"

struct site *gomp_find_site(const struct entry *entry, uint64_t return_address, uint64_t body)
{
    static THREAD_LOCAL struct site spare;
    const struct activation *top = member_current ? member_top(member_current) : NULL;
    bool is_from_body = top && return_address == (uintptr_t)entries_body_return;
    uint64_t tail_caller = is_from_body ? top->body : 0, detail = body ? body : tail_caller;
    struct site *site = sites_find(entry, return_address, detail);
    if (site)
        return site;
    int saved_errno = errno;
    agent_start();
    const struct site *opening =
        top && top->region && top->activity != ACTIVITY_RESTING ? top->region->site : NULL;
    struct clues clues = {return_address, detail, opening ? opening->body : 0,
                          opening ? (uintptr_t)opening->callees.real : 0};
    spare = (struct site){return_address, entry, detail, runtimes_resolve(entry, &clues),
                          .is_from_body = is_from_body};
    // LLVM's runtime reports these calls by itself.
    spare.is_measured = sync_interception & INTERCEPT_OMP && !spare.callees.has_tool_interface;
    site = sites_add(&spare, tail_caller);
    spare.is_measured = false;
    errno = saved_errno;
    return site ? site : &spare;
}
