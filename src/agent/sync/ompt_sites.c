#include "agent/sync/ompt_sites.h"

#include <errno.h>

#include "agent/sync/entries.h"
#include "agent/sync/jumps.h"
#include "agent/sync/splice.h"

#define X(NAME, text) {"", NULL, SHAPE_COUNT, CONSTRUCT_##NAME},
const struct entry ompt_openers[CONSTRUCT_KINDS] = {CONSTRUCTS(X)};
#undef X
#define X(NAME, text) {"", NULL, SHAPE_END, CONSTRUCT_##NAME},
const struct entry ompt_closers[CONSTRUCT_KINDS] = {CONSTRUCTS(X)};
#undef X

__attribute__((noinline)) struct site *
ompt_find_site(struct member *member, const struct entry *entry, uint64_t address, uint64_t body)
{
    const struct activation *top = member_top(member);
    // LLVM 14 sometimes loses the address, and then gives none, or that of a call of its own.
    if (!address || (sites_in_runtime(address) && jumps_call_is_direct(address)))
        address = splice_find_return(OWN_CALLER());
    bool is_from_body = !address || sites_in_runtime(address);
    // The runtime's own address is the same for all bodies.
    uint64_t detail = body ? body : is_from_body ? top->site + 1 : 0;
    address = address ? address : 1;
    struct site *site = sites_find(entry, address, detail);
    if (site)
        return site;
    int saved_errno = errno;
    struct site model = {
        address, entry, detail, .is_measured = true, .is_from_body = is_from_body, .body = body};
    site = sites_add(&model, is_from_body ? top->body : 0);
    errno = saved_errno;
    return site;
}
