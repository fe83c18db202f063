#include "agent/sync/gomp_sites.h"

#include <errno.h>

#include "agent/agent.h"
#include "agent/sync/sync.h"

static THREAD_LOCAL uint64_t last_called, last_entered;
static _Atomic uint64_t last_opened;

void gomp_note_runtime(const struct site *site)
{
    enum shape shape = site->entry->shape;
    last_called = site->callees.runtime;
    if (shape == SHAPE_ENTER || shape == SHAPE_ENTER_NAMED || shape == SHAPE_SET)
        last_entered = last_called;
    else if (site->entry->construct == CONSTRUCT_PARALLEL && last_opened != last_called)
        last_opened = last_called;
}

static uint64_t hint_for(const struct entry *entry, const struct site *opening)
{
    if (last_entered && (entry_leaves(entry) || entry->shape == SHAPE_UNSET))
        return last_entered;
    return opening ? opening->callees.runtime : last_called ? last_called : last_opened;
}

struct site *gomp_find_site(const struct entry *entry, uint64_t return_address, uint64_t body)
{
    static THREAD_LOCAL struct site spare;
    const struct activation *top = member_current ? member_top(member_current) : NULL;
    bool is_from_body = top && return_address == (uintptr_t)entries_body_return;
    uint64_t tail_caller = is_from_body ? top->body : 0, detail = body ? body : tail_caller;
    const struct site *opening =
        top && top->region && top->activity != ACTIVITY_RESTING ? top->region->site : NULL;
    uint64_t hint = hint_for(entry, opening);
    struct site *site = sites_find(entry, return_address, detail);
    site = site ? site : sites_find(entry, return_address, detail + hint + 1);
    if (site)
        return site;
    int saved_errno = errno;
    agent_start();
    struct clues clues = {return_address, detail, opening ? opening->body : 0, hint};
    spare = (struct site){return_address, entry, detail, runtimes_resolve(entry, &clues),
                          .is_from_body = is_from_body};
    if (spare.callees.follows_hint)
        spare.detail += hint + 1;
    // LLVM's runtime reports these calls by itself.
    spare.is_measured = sync_interception & INTERCEPT_OMP && !spare.callees.has_tool_interface &&
                        entry->shape != SHAPE_FORK;
    site = sites_add(&spare, tail_caller);
    spare.is_measured = false;
    errno = saved_errno;
    return site ? site : &spare;
}
