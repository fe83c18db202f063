// How long locks are held and loops run. Where that is brief, only a random subset is timed, and
// each stands for those since the last.
#pragma once

#include "agent/sync/member.h"

// Subjects besides locks, which their addresses identify.
enum {
    HOLD_WORKSHARE = 1,
    HOLD_TASKGROUP,
};

// That of a section without a name.
static inline uint64_t holds_subject_of(enum construct construct)
{
    return HOLD_TASKGROUP + 1 + (uint64_t)construct;
}

uint64_t holds_start_timing(struct tally *tally);
void holds_make_room(struct member *member);

static inline void holds_begin(struct member *member, struct site *site, uint64_t subject)
{
    struct tally *tally = &member->tallies[site->number];
    if (member->hold_count == MEMBER_MAX_HOLDS)
        holds_make_room(member);
    uint64_t began =
        __builtin_expect(tally->countdown-- != 0, true) ? 0 : holds_start_timing(tally);
    member->holds[member->hold_count++] = (struct hold){subject, site, began};
}

// The latest one of that subject, or NULL.
struct hold *holds_find(const struct member *member, uint64_t subject);

static inline bool holds_has(const struct member *member, uint64_t lock)
{
    return member->quick.lock == lock || holds_find(member, lock);
}

// `closer` may be NULL.
void holds_end(struct member *member, uint64_t subject, const struct site *closer);
// In a sample's handler: counts a hold that is not timed, if the last sample has seen it too.
void holds_sample(struct member *member);
