#include "profile/wait_estimates.h"

#include <sys/param.h>

#include "profile/mpi_calls.h"

enum {
    LASTING = 3,           // times its weight, for which a sample tells what its thread does
    MAX_TRIES = 64,        // to find a busy rank
    MOST_PIECES = 64,      // of a sleep, during which the others do many things
    LEAST_PIECE = 1000000, // nanoseconds
};

// The thread of a process that spends the most time in MPI, and so speaks for it.
struct actor {
    uint32_t thread, rank;
    struct instant latest, next; // their weights are 0 before the first and after the last
    uint32_t place;              // among the busy ones, or NONE
    VECTOR(uint32_t) senders, receivers;
};

// A thread's next sample.
struct turn {
    struct instant instant;
    uint64_t index;
    uint64_t pieces_left; // of a sleep, after this one
};

struct sweep {
    struct causes *causes;
    struct profile *profile;
    VECTOR(struct actor) actors;
    uint32_t *actor_of;        // by process, or NONE
    VECTOR(uint32_t) busy;     // the actors whose latest sample was outside MPI
    struct map call_index;     // by thread and construct
    VECTOR(double) scales;     // from the weight of those samples to the calls' own time
    VECTOR(struct turn) turns; // a heap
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
    const struct instant *latest = &actor->latest, *next = &actor->next;
    if (!latest->weight || !next->weight)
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
    uint32_t index = map_find(&sweep->call_index, instant->thread, construct);
    wait.time = (uint64_t)((double)instant->weight * sweep->scales.items[index]);
    if (wait.cause_site != SITE_UNSAMPLED)
        causes_add(sweep->causes, wait);
    wait.cause_site = NONE;
    causes_add(sweep->causes, wait);
}

static struct actor *actor_of(const struct sweep *sweep, uint32_t thread)
{
    uint32_t index = sweep->actor_of[sweep->profile->threads.items[thread].process];
    return index < sweep->actors.count ? &sweep->actors.items[index] : NULL;
}

// The construct of the call that it is in; NONE if that, or the filter, makes it no wait.
static uint32_t call_of(const struct sweep *sweep, const struct instant *instant)
{
    const struct profile *profile = sweep->profile;
    uint32_t construct = sweep->causes->calls[instant->node];
    return construct != NONE && mpi_calls_keeps(profile, instant->thread, instant->time) &&
                   thread_is_listed(&profile->threads.items[instant->thread], &profile->filter)
               ? construct
               : NONE;
}

static void visit(struct sweep *sweep, const struct instant *instant, const struct instant *next)
{
    struct actor *actor = actor_of(sweep, instant->thread);
    if (instant->thread == actor->thread) {
        actor->latest = *instant;
        actor->next = *next;
        set_busy(sweep, actor, sweep->causes->calls[instant->node] == NONE && next->weight);
    }
    uint32_t construct = call_of(sweep, instant);
    if (construct != NONE && (!sweep->since || instant->time > sweep->since[instant->thread]))
        blame(sweep, actor, instant, construct);
}

// The samples give the share, and the calls' own times the whole.
static void find_scales(struct sweep *sweep)
{
    const struct profile *profile = sweep->profile;
    const struct instants *instants = &profile->mpi.instants;
    VECTOR(double) sampled = {0};
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        for (uint64_t i = 0; actor_of(sweep, thread) && i < instants_count(instants, thread); i++) {
            struct instant instant = instants_at(instants, thread, i);
            uint32_t construct = call_of(sweep, &instant);
            if (construct == NONE)
                continue;
            uint32_t index =
                map_intern(&sweep->call_index, thread, construct, (uint32_t)sampled.count);
            if (index == sampled.count) {
                (void)VECTOR_ADD(&sampled);
                (void)VECTOR_ADD(&sweep->scales);
            }
            sampled.items[index] += (double)instant.weight;
        }
    }
    VECTOR_EACH(encounter, &profile->sync.encounters) {
        uint32_t index = map_find(&sweep->call_index, encounter->thread, encounter->construct);
        if (index < sampled.count)
            sweep->scales.items[index] +=
                (double)encounter->sums[MPI_TALLY_TIME] / sampled.items[index];
    }
    VECTOR_FREE(&sampled);
}

static bool is_before(const struct turn *a, const struct turn *b)
{
    return a->instant.time != b->instant.time ? a->instant.time < b->instant.time
                                              : a->instant.thread < b->instant.thread;
}

static void sink(struct sweep *sweep, size_t place, struct turn turn)
{
    struct turn *heap = sweep->turns.items;
    for (size_t child; (child = 2 * place + 1) < sweep->turns.count; place = child) {
        child += child + 1 < sweep->turns.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &turn))
            break;
        heap[place] = heap[child];
    }
    heap[place] = turn;
}

static struct turn turn_at(const struct instants *instants, uint32_t thread, uint64_t index)
{
    struct turn turn = {instants_at(instants, thread, index), index};
    if (!turn.instant.is_off_cpu)
        return turn;
    uint64_t pieces = MIN(turn.instant.weight / LEAST_PIECE + 1, MOST_PIECES);
    turn.instant.weight /= pieces;
    turn.pieces_left = pieces - 1;
    turn.instant.time -= (int64_t)(turn.pieces_left * turn.instant.weight);
    return turn;
}

static void visit_in_order(struct sweep *sweep)
{
    const struct instants *instants = &sweep->profile->mpi.instants;
    for (uint32_t thread = 0; thread < sweep->profile->threads.count; thread++)
        if (actor_of(sweep, thread) && instants_count(instants, thread))
            *VECTOR_ADD(&sweep->turns) = turn_at(instants, thread, 0);
    for (size_t i = sweep->turns.count / 2; i--;)
        sink(sweep, i, sweep->turns.items[i]);
    while (sweep->turns.count) {
        struct turn turn = sweep->turns.items[0], next = {0};
        uint32_t thread = turn.instant.thread;
        bool goes_on = turn.pieces_left || turn.index + 1 < instants_count(instants, thread);
        if (turn.pieces_left) {
            next = (struct turn){turn.instant, turn.index, turn.pieces_left - 1};
            next.instant.time += (int64_t)turn.instant.weight;
        } else if (goes_on) {
            next = turn_at(instants, thread, turn.index + 1);
        }
        visit(sweep, &turn.instant, &next.instant);
        sink(sweep, 0, goes_on ? next : sweep->turns.items[--sweep->turns.count]);
    }
}

void wait_estimates_add(struct causes *causes, uint32_t world, const int64_t *since)
{
    struct profile *profile = causes->profile;
    SCOPED_FREE uint32_t *actors = NEW_ARRAY(uint32_t, profile->processes.count);
    struct sweep sweep = {causes, profile, .actor_of = actors, .since = since};
    find_actors(&sweep, world);
    find_scales(&sweep);
    visit_in_order(&sweep);
    VECTOR_EACH(actor, &sweep.actors) {
        VECTOR_FREE(&actor->senders);
        VECTOR_FREE(&actor->receivers);
    }
    VECTOR_FREE(&sweep.actors);
    VECTOR_FREE(&sweep.busy);
    VECTOR_FREE(&sweep.scales);
    VECTOR_FREE(&sweep.turns);
    map_drop(&sweep.call_index);
}
