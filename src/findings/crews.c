#include "findings/crews.h"

#include <sys/param.h>

#include "base/sys.h"

struct member {
    const struct thread *thread;
    uint32_t function, node, node_in_lock;
    double work;
};

struct roster {
    VECTOR(struct member) each;
};

static void roster_drop(struct roster *members)
{
    VECTOR_FREE(&members->each);
}

// `by_function` is zero before and after. A thread of OpenMP's or MPI's gets no function.
static struct member study(const struct charges *charges, const struct cost *first,
                           const struct cost *end, uint64_t *by_function)
{
    struct member member = {&charges->profile->threads.items[first->thread], NONE, NONE, NONE};
    uint64_t largest = 0;
    unsigned seen = 0;
    for (const struct cost *cost = first; cost < end; cost++) {
        unsigned activities = charges->settings[cost->node].activities;
        uint32_t function = charges_caller(charges, cost->node);
        seen |= activities;
        if (cost->metric == METRIC_KERNEL && activities & IN_LOCK && function != NONE)
            member.node_in_lock = MIN(member.node_in_lock, cost->node);
        if (cost->metric != METRIC_CPU || activities & IN_LOCK)
            continue;
        member.work += (double)cost->weight / NS_PER_SECOND;
        if (function != NONE)
            by_function[function] += cost->weight;
    }
    for (const struct cost *cost = first; cost < end; cost++) {
        uint32_t function = charges_caller(charges, cost->node);
        if (function != NONE && by_function[function] &&
            (member.function == NONE || by_function[function] > by_function[member.function]))
            member.function = function;
    }
    for (const struct cost *cost = first; cost < end; cost++) {
        uint32_t function = charges_caller(charges, cost->node);
        if (function == NONE)
            continue;
        by_function[function] = 0;
        if (function == member.function && cost->metric == METRIC_CPU && cost->weight > largest) {
            largest = cost->weight;
            member.node = cost->node;
        }
    }
    member.function = seen & (IN_REGION | IN_OPENMP) ? NONE : member.function;
    return member;
}

static bool are_alike(const struct member *a, const struct member *b)
{
    return a->thread->process == b->thread->process && a->function == b->function;
}

// A process's first thread comes first among its like.
static int by_kind_and_start(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return a->thread->process != b->thread->process
               ? COMPARE(a->thread->process, b->thread->process)
           : a->function != b->function ? COMPARE(a->function, b->function)
                                        : COMPARE(a->thread->number, b->thread->number);
}

static struct roster study_threads(const struct charges *charges)
{
    struct roster members = {0};
    SCOPED_FREE uint64_t *by_function = NEW_ARRAY(uint64_t, charges->profile->functions.count + 1);
    const struct cost *costs = charges->of_threads.each.items;
    for (size_t first = 0, end = 0, count = charges->of_threads.each.count; first < count;
         first = end) {
        while (end < count && costs[end].thread == costs[first].thread)
            end++;
        *VECTOR_ADD(&members.each) = study(charges, costs + first, costs + end, by_function);
    }
    VECTOR_SORT(&members.each, by_kind_and_start);
    return members;
}

// The first thread of a process may have done other things before it started the rest, and after.
static void add_round(struct crew *crew, const struct member *first, const struct member *end)
{
    const struct thread *eldest = first[!first->thread->number && first + 1 < end].thread;
    uint64_t ended = eldest->ended, last_start = eldest->began;
    double sum = 0, longest = 0, size = (double)(end - first), processors = size;
    bool shares_processors = eldest->allowed_processors;
    for (const struct member *member = first; member < end; member++) {
        sum += member->work;
        longest = MAX(longest, member->work);
        shares_processors &= member->thread->allowed_set == eldest->allowed_set;
        crew->node_in_lock = MIN(crew->node_in_lock, member->node_in_lock);
        last_start = MAX(last_start, member->thread->began);
        ended = member->thread->number ? MAX(ended, member->thread->ended) : ended;
    }
    double span = MAX((double)(ended - MIN(eldest->began, ended)) / NS_PER_SECOND, longest);
    if (size < 2 || (double)(last_start - eldest->began) / NS_PER_SECOND > span / 4)
        return;
    processors = shares_processors ? MIN(processors, eldest->allowed_processors) : processors;
    crew->size = MAX(crew->size, size);
    crew->span += span;
    crew->sum += sum;
    crew->longest += longest;
    crew->even += sum / processors;
}

// A round lasts while any of its threads lives.
static struct crew gather(const struct member *first, const struct member *end)
{
    struct crew crew = {first->node, NONE};
    for (const struct member *next = first; first < end; first = next) {
        uint64_t ended = first->thread->ended;
        for (next = first + 1; next < end && next->thread->began < ended; next++)
            ended = MAX(ended, next->thread->ended);
        add_round(&crew, first, next);
    }
    return crew;
}

struct crews crews_find(const struct inquiry *inquiry)
{
    struct crews crews = {0};
    if (!inquiry_has_whole_run(inquiry) || inquiry->profile->runs.count > 1)
        return crews;
    SCOPED(roster) members = study_threads(&inquiry->charges);
    const struct member *all = members.each.items;
    for (size_t first = 0, end = 0; first < members.each.count; first = end) {
        while (end < members.each.count && are_alike(&all[first], &all[end]))
            end++;
        struct crew crew =
            all[first].function == NONE ? (struct crew){0} : gather(all + first, all + end);
        if (crew.span < inquiry->least_gain || crew.size < 2)
            continue;
        crew.slack = inquiry->wall;
        VECTOR_EACH(other, &members.each)
            if (other->thread->process == all[first].thread->process &&
                other->function != all[first].function)
                crew.slack = MIN(crew.slack, inquiry->wall - other->work);
        *VECTOR_ADD(&crews.each) = crew;
    }
    return crews;
}

void crews_drop(struct crews *crews)
{
    VECTOR_FREE(&crews->each);
}
