#include "profile/wait_estimates.h"

#include <sys/param.h>

#include "profile/mpi_calls.h"

enum {
    LASTING = 3,    // times its weight, for which a sample tells what its thread does
    MAX_TRIES = 64, // to find a busy rank
};

// The thread of a process that spends the most time in MPI, and so speaks for it.
struct actor {
    uint32_t thread, rank;
    const struct instant *latest;
    int64_t last_time; // of all its samples
    uint32_t place;    // among the busy ones, or NONE
    VECTOR(uint32_t) senders, receivers;
};

struct sweep {
    struct causes *causes;
    struct profile *profile;
    VECTOR(struct actor) actors;
    uint32_t *actor_of;     // by process, or NONE
    VECTOR(uint32_t) busy;  // the actors whose latest sample was outside MPI
    struct map call_index;  // by thread and construct
    VECTOR(double) sampled; // the weight of those samples
    const int64_t *since;
    uint64_t random;
};

static void find_actors(struct sweep *sweep, uint32_t world)
{
    const struct profile *profile = sweep->profile;
    SCOPED_FREE uint64_t *times = NEW_ARRAY(uint64_t, profile->threads.count);
    VECTOR_EACH(encounter, &profile->sync.encounters)
        if (construct_site_is_mpi_call(&profile->sync.sites.items[encounter->construct]))
            times[encounter->thread] += encounter->sums[MPI_TALLY_TIME];
    memset(sweep->actor_of, 0xff, profile->processes.count * sizeof *sweep->actor_of);
    SCOPED(map) by_rank = {0};
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        uint32_t *index = &sweep->actor_of[thread->process];
        if (profile->processes.items[thread->process].world != world)
            continue;
        if (*index == NONE) {
            *index = map_intern(&by_rank, 0, thread->rank, (uint32_t)sweep->actors.count);
            *VECTOR_ADD(&sweep->actors) = (struct actor){i, thread->rank, .place = NONE};
        }
        struct actor *actor = &sweep->actors.items[*index];
        actor->thread = times[i] > times[actor->thread] ? i : actor->thread;
    }
    VECTOR_EACH(traffic, &profile->mpi.traffic) {
        uint32_t from = sweep->actor_of[profile->threads.items[traffic->thread].process],
                 to = map_find(&by_rank, 0, traffic->to);
        if (from >= sweep->actors.count || to >= sweep->actors.count)
            continue;
        *VECTOR_ADD(&sweep->actors.items[from].receivers) = to;
        *VECTOR_ADD(&sweep->actors.items[to].senders) = from;
    }
}

static void set_busy(struct sweep *sweep, struct actor *actor, bool is_busy)
{
    if (is_busy && actor->place == NONE) {
        actor->place = (uint32_t)sweep->busy.count;
        *VECTOR_ADD(&sweep->busy) = (uint32_t)(actor - sweep->actors.items);
    } else if (!is_busy && actor->place != NONE) {
        uint32_t last = sweep->busy.items[--sweep->busy.count];
        sweep->busy.items[actor->place] = last;
        sweep->actors.items[last].place = actor->place;
        actor->place = NONE;
    }
}

// NONE if it is in MPI, or gone. One that gives no samples sleeps, or waits for a processor.
static uint32_t find_activity(const struct sweep *sweep, const struct actor *actor, int64_t time)
{
    const struct instant *latest = actor->latest, *next = latest ? latest + 1 : NULL;
    if (!latest || time >= actor->last_time)
        return NONE;
    bool is_recent = time - latest->time <= LASTING * (int64_t)latest->weight;
    if (next->is_off_cpu && next->time - (int64_t)next->weight <= time)
        latest = next;
    else if (!is_recent)
        return SITE_UNSAMPLED;
    return sweep->causes->calls[latest->node] == NONE ? sweep->causes->sites[latest->node] : NONE;
}

// One of the candidates at random, so that they share the blame. Sets the cause of `wait`.
static void choose_among(struct sweep *sweep, const uint32_t *candidates, size_t count,
                         const struct actor *waiter, int64_t time, struct wait *wait)
{
    sweep->random = hash_pair(1, sweep->random);
    for (size_t i = 0; i < MIN(count, MAX_TRIES); i++) {
        size_t place = (sweep->random + i) % count;
        const struct actor *actor = &sweep->actors.items[candidates ? candidates[place] : place];
        uint32_t site = actor == waiter ? NONE : find_activity(sweep, actor, time);
        if (site == NONE || (site == SITE_UNSAMPLED && wait->cause_site != NONE))
            continue;
        wait->cause_rank = actor->rank;
        wait->cause_site = site;
        if (site != SITE_UNSAMPLED)
            return;
    }
}

static void blame(struct sweep *sweep, const struct actor *waiter, const struct instant *instant,
                  uint32_t construct)
{
    enum call_kind kind = sweep->profile->sync.sites.items[construct].kind;
    if (kind == CALL_COMPLETION && !waiter->senders.count)
        kind = waiter->receivers.count ? CALL_SEND : CALL_ALL_TO_ALL;
    struct wait wait = {instant->thread, construct, wait_pattern_of(kind), NONE, NONE, true};
    if (kind == CALL_SEND) {
        choose_among(sweep, waiter->receivers.items, waiter->receivers.count, waiter, instant->time,
                     &wait);
    } else if (kind == CALL_RECEIVE || kind == CALL_COMPLETION) {
        choose_among(sweep, waiter->senders.items, waiter->senders.count, waiter, instant->time,
                     &wait);
    } else if (kind >= CALL_BARRIER) {
        choose_among(sweep, sweep->busy.items, sweep->busy.count, waiter, instant->time, &wait);
        if (wait.cause_site == NONE)
            choose_among(sweep, NULL, sweep->actors.count, waiter, instant->time, &wait);
    }
    if (wait.cause_site == NONE)
        return;
    wait.time = instant->weight;
    if (wait.cause_site != SITE_UNSAMPLED)
        causes_add(sweep->causes, wait);
    wait.cause_site = NONE;
    causes_add(sweep->causes, wait);
}

static void visit(struct sweep *sweep, const struct instant *instant)
{
    const struct profile *profile = sweep->profile;
    struct actor *actor =
        &sweep->actors.items[sweep->actor_of[profile->threads.items[instant->thread].process]];
    uint32_t construct = sweep->causes->calls[instant->node];
    if (instant->thread == actor->thread) {
        actor->latest = instant;
        set_busy(sweep, actor, construct == NONE && instant->time < actor->last_time);
    }
    if (construct == NONE || !mpi_calls_keeps(profile, instant->thread, instant->time))
        return;
    uint32_t index =
        map_intern(&sweep->call_index, instant->thread, construct, (uint32_t)sweep->sampled.count);
    if (index == sweep->sampled.count)
        (void)VECTOR_ADD(&sweep->sampled);
    sweep->sampled.items[index] += (double)instant->weight;
    if (!sweep->since || instant->time > sweep->since[instant->thread])
        blame(sweep, actor, instant, construct);
}

// The samples give the share, and the calls' own times the whole.
static void scale(struct sweep *sweep, size_t first_wait)
{
    struct profile *profile = sweep->profile;
    SCOPED_FREE double *timed = NEW_ARRAY(double, sweep->sampled.count);
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        uint32_t index = map_find(&sweep->call_index, encounter->thread, encounter->construct);
        if (index != NONE)
            timed[index] += (double)encounter->sums[MPI_TALLY_TIME];
    }
    for (size_t i = first_wait; i < profile->mpi.waits.count; i++) {
        struct wait *wait = &profile->mpi.waits.items[i];
        uint32_t index = map_find(&sweep->call_index, wait->thread, wait->construct);
        if (index < sweep->sampled.count)
            wait->time =
                (uint64_t)((double)wait->time * timed[index] / sweep->sampled.items[index]);
    }
}

static int by_time(const void *left, const void *right)
{
    const struct instant *a = *(struct instant *const *)left, *b = *(struct instant *const *)right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a, b);
}

void wait_estimates_add(struct causes *causes, uint32_t world, const int64_t *since)
{
    struct profile *profile = causes->profile;
    SCOPED_FREE uint32_t *actor_of = NEW_ARRAY(uint32_t, profile->processes.count);
    struct sweep sweep = {causes, profile, .actor_of = actor_of, .since = since};
    find_actors(&sweep, world);
    VECTOR(const struct instant *) order = {0};
    VECTOR_EACH(instant, &profile->mpi.instants) {
        uint32_t actor = actor_of[profile->threads.items[instant->thread].process];
        if (actor >= sweep.actors.count)
            continue;
        *VECTOR_ADD(&order) = instant;
        if (instant->thread == sweep.actors.items[actor].thread)
            sweep.actors.items[actor].last_time = instant->time;
    }
    VECTOR_SORT(&order, by_time);
    size_t first_wait = profile->mpi.waits.count;
    VECTOR_EACH(instant, &order)
        visit(&sweep, *instant);
    scale(&sweep, first_wait);
    VECTOR_EACH(actor, &sweep.actors) {
        VECTOR_FREE(&actor->senders);
        VECTOR_FREE(&actor->receivers);
    }
    VECTOR_FREE(&order);
    VECTOR_FREE(&sweep.actors);
    VECTOR_FREE(&sweep.busy);
    VECTOR_FREE(&sweep.sampled);
    map_drop(&sweep.call_index);
}
