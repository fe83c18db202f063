// The site of a call to one of libgomp's functions, and the function that it was meant for.
#pragma once

#include "agent/sync/entries.h"
#include "agent/sync/member.h"

// `body` is the one that the call passes, or 0. Where no site can be kept, the result is not
// measured, and lasts until the thread's next call.
struct site *gomp_find_site(const struct entry *entry, uint64_t return_address, uint64_t body);
// For a later call that does not tell which of several runtimes it means.
void gomp_note_runtime(const struct site *site);

static inline struct site *gomp_site(const struct entry *entry, uint64_t return_address,
                                     uint64_t body)
{
    struct site *site = sites_find(entry, return_address, body);
    site =
        __builtin_expect(site != NULL, true) ? site : gomp_find_site(entry, return_address, body);
    if (!site->is_permanent)
        gomp_note_runtime(site);
    return site;
}

// NULL if the call is only to be passed on.
static inline struct member *gomp_member(const struct site *site)
{
    return site->is_measured ? member_self() : NULL;
}
