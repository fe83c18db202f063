// The sites of what a runtime reports to its tool.
#pragma once

#include "agent/sync/member.h"

// By construct.
extern const struct entry ompt_openers[CONSTRUCT_KINDS], ompt_closers[CONSTRUCT_KINDS];

// `body` is a region's, or 0. NULL if there is no room.
struct site *ompt_find_site(struct member *member, const struct entry *entry, uint64_t address,
                            uint64_t body);

// NULL if the event is not measured.
static inline struct site *ompt_site_of(const struct entry *entry, const void *address)
{
    struct member *member = member_self();
    struct site *site = member && address ? sites_find(entry, (uintptr_t)address, 0) : NULL;
    site = site || !member ? site : ompt_find_site(member, entry, (uintptr_t)address, 0);
    return site && site->is_measured ? site : NULL;
}

static inline struct site *ompt_count_at(enum construct construct, const void *address)
{
    struct site *site = ompt_site_of(&ompt_openers[construct], address);
    if (site)
        member_sums(member_current, site)[TALLY_COUNT]++;
    return site;
}
