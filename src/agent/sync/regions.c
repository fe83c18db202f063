#include "agent/sync/regions.h"

#include "agent/sync/splice.h"

enum {
    READER_BITS = 24,
    ONE_SERIAL = 1 << READER_BITS,
    // So many teams' ends are remembered for the workers that had no part in the later ones.
    REMEMBERED = 8,
    SPINS = 1000,
};

THREAD_LOCAL uint64_t regions_announced_body;
THREAD_LOCAL struct caller regions_announcer;

static uint64_t serial_of(const struct region *region)
{
    return atomic_load_explicit(&region->state, memory_order_acquire) >> READER_BITS;
}

static struct region *take(struct member *member)
{
    struct region *region = member->free_regions;
    bool is_needed = region && region->size > 1 && member->free_count < REMEMBERED;
    if ((!region || is_needed) && member->region_count < MEMBER_MAX_REGIONS)
        return &member->regions[member->region_count++];
    if (region) {
        member->free_regions = region->next_free;
        member->free_count--;
    }
    return region;
}

static void give_back(struct member *member, struct region *region)
{
    bool goes_last = region->size > 1 && member->free_regions;
    region->next_free = goes_last ? NULL : member->free_regions;
    *(goes_last ? &member->last_free->next_free : &member->free_regions) = region;
    if (!region->next_free)
        member->last_free = region;
    member->free_count++;
}

struct region *regions_open(struct member *member, const struct site *site, struct caller caller)
{
    member_sums(member, site)[TALLY_COUNT]++;
    const struct activation *top = member_top(member);
    struct region *region = top < &member->activations[MEMBER_MAX_DEPTH - 3] ? take(member) : NULL;
    if (!region)
        return NULL;
    if (top->activity == ACTIVITY_SERIAL && !(member->teams & (member->teams - 1)))
        splice_note_trunk(caller); // now and then, since the first may be a constructor's
    member->teams += top->activity == ACTIVITY_SERIAL;
    uint64_t now = ticks_now();
    member_account(member, now);
    region->site = site;
    region->opener = member;
    region->caller = caller;
    region->parent = top->activity == ACTIVITY_RESTING ? NULL : top->region;
    region->origin = top->origin;
    region->inner = NULL;
    region->pool = member->pool;
    region->began = now;
    region->size = 1;
    region->is_own_body = false;
    region->is_in_team = top->is_in_team;
    atomic_store_explicit(&region->state, (serial_of(region) + 1) << READER_BITS,
                          memory_order_release);
    struct activation *opening = member_prepare(member, ACTIVITY_OPEN, site);
    opening->region = region;
    opening->origin = NULL;
    opening->account = NULL;
    member_push(member);
    return region;
}

void regions_begin_body(struct member *member, struct region *region, uint32_t size)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    if (region->opener == member) {
        region->size = size;
        member_trace(member, region->site, region->began);
    } else {
        member->pool = region->pool;
        member->pool_life = region->pool->life;
    }
    struct activation *body = member_prepare(member, ACTIVITY_BODY, region->site);
    body->is_in_team = region->is_in_team || size > 1;
    body->region = region;
    body->origin = NULL;
    body->account = NULL;
    body->body = region->site->body;
    body->began = now;
    member_push(member);
}

void regions_end_body(struct member *member)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    struct activation *body = member_top(member), *below = body - 1;
    struct region *region = body->region;
    uint64_t *sums = member_sums(member, region->site);
    uint64_t duration = ticks_between(body->began, now);
    if (members_trace)
        member_trace_span(member, site_marker(body->site, CONSTRUCT_BODY), body->began, now);
    bool is_opener = region->opener == member;
    if (is_opener || below == member->activations) {
        member->rest_serial = is_opener ? member->rest_serial : serial_of(region);
        *below = (struct activation){is_opener ? ACTIVITY_JOIN : ACTIVITY_RESTING,
                                     body->is_in_team,
                                     body->site,
                                     region,
                                     .account = &sums[TALLY_WAIT],
                                     .began = now};
    }
    member_pop(member);
    sums[TALLY_EXEC] += duration;
}

static size_t team_shares(const struct member *member, const struct region *region, uint64_t now,
                          struct share shares[2])
{
    const uint64_t *sums = member->tallies[CONSTRUCT_TEAMS].sums;
    uint64_t duration = ticks_between(region->began, now);
    shares[0] = (struct share){&sums[TALLY_WAIT], duration * (region->size - region->is_in_team)};
    shares[1] = (struct share){&sums[TALLY_EXEC], region->is_in_team ? 0 : duration};
    return region->size > 1 ? 2 : 0;
}

size_t regions_shares(const struct member *member, uint64_t now, struct share *shares, size_t room)
{
    size_t count = 0;
    for (const struct activation *each = member->activations, *top = member_top(member);
         each <= top && count + 2 <= room; each++) {
        const struct region *region = each->region;
        if (each->activity == ACTIVITY_BODY)
            shares[count++] = (struct share){&member->tallies[each->site].sums[TALLY_EXEC],
                                             ticks_between(each->began, now)};
        else if (region && (each->activity == ACTIVITY_OPEN || each->activity == ACTIVITY_JOIN))
            count += team_shares(member, region, now, shares + count);
    }
    return count;
}

static void end(struct region *region, uint64_t now)
{
    region->ended = now;
    atomic_fetch_add(&region->state, ONE_SERIAL);
    for (int spins = 0; region->state % ONE_SERIAL; spins++)
        if (spins > SPINS)
            sys_sleep(NS_PER_US);
}

void regions_close(struct member *member, struct region *region)
{
    uint64_t now = ticks_now();
    member_account(member, now);
    if (members_trace)
        member_trace_span(member, site_marker(region->site->number, CONSTRUCT_JOIN),
                          member_top(member)->began, now);
    member_pop(member);
    struct share shares[2];
    for (size_t i = team_shares(member, region, now, shares); i--;)
        *(uint64_t *)shares[i].account += shares[i].ticks;
    end(region, now);
    give_back(member, region);
}

void regions_abandon(struct member *member)
{
    for (struct region *region = member->regions; region < member->regions + member->region_count;
         region++) {
        if (regions_is_open(region)) {
            end(region, ticks_now());
            give_back(member, region);
        }
    }
}

uint64_t regions_end(const struct region *region, uint64_t serial, uint64_t if_forgotten,
                     uint64_t if_running)
{
    if (regions_runs(region, serial))
        return if_running;
    uint64_t ended = region->ended;
    atomic_thread_fence(memory_order_acquire);
    return serial_of(region) <= serial + 1 ? ended : if_forgotten;
}

bool regions_is_open(const struct region *region)
{
    return serial_of(region) % 2;
}

bool regions_runs(const struct region *region, uint64_t serial)
{
    return serial_of(region) == serial;
}

bool regions_pin(struct region *region, uint64_t serial)
{
    for (uint64_t state = region->state; state >> READER_BITS == serial;)
        if (atomic_compare_exchange_weak(&region->state, &state, state + 1))
            return true;
    return false;
}

void regions_unpin(struct region *region)
{
    region->state--;
}

void regions_unpin_all(struct member *member)
{
    for (uint32_t i = 0; i < member->region_count; i++)
        member->regions[i].state &= -(uint64_t)ONE_SERIAL;
}
