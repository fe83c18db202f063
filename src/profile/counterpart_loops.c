// Pairs the loops of a run with those of earlier ones.
#include <math.h>

#include "profile/counterparts.h"

enum {
    BY_LINE_AND_HOLDER, // an inlined function has a copy of its loops in each caller
    BY_LINE,
    PASSES
};

struct use {
    uint32_t holder; // the compiled function that it is in
    uint64_t weight; // CPU time
};

struct search {
    struct counterparts *all;
    struct use **uses; // by run and loop
};

static struct use *find_uses(const struct profile *profile)
{
    struct use *uses = NEW_ARRAY(struct use, profile->loops.count);
    SCOPED_FREE uint32_t *holders = NEW_ARRAY(uint32_t, profile->nodes.count);
    SCOPED_FREE uint64_t *weights = NEW_ARRAY(uint64_t, profile->nodes.count);
    VECTOR_EACH(cost, &profile->costs)
        weights[cost->node] += cost->metric == METRIC_CPU ? cost->weight : 0;
    for (size_t i = profile->nodes.count; --i > NODE_ROOT;)
        weights[profile->nodes.items[i].parent] += weights[i];
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        const struct site *site = &profile->sites.items[node->site];
        holders[i] = site->kind == SITE_CALL ? site->function : holders[node->parent];
        if (site->kind == SITE_LOOP)
            uses[site->loop] = (struct use){holders[i], uses[site->loop].weight + weights[i]};
    }
    return uses;
}

static const struct code_loop *loop_of(const struct search *search, struct member item)
{
    return &search->all->runs[item.run].profile->loops.items[item.index];
}

static uint64_t build_of(const struct search *search, struct member item)
{
    return counterparts_build(search->all,
                              (struct member){item.run, loop_of(search, item)->function});
}

static uint64_t exact(void *context, struct member item)
{
    const struct code_loop *loop = loop_of(context, item);
    return hash_pair(build_of(context, item), hash_pair(loop->depth, loop->address));
}

static struct likeness describe(void *context, struct member item, unsigned pass)
{
    const struct search *search = context;
    const struct code_loop *loop = loop_of(search, item);
    const struct use *use = &search->uses[item.run][item.index];
    const uint32_t *functions = search->all->runs[item.run].functions;
    struct member function = {item.run, loop->function};
    uint64_t key = hash_pair(functions[loop->function] + UINT64_C(1),
                             counterparts_line_key(search->all, function, loop->source));
    if (pass == BY_LINE_AND_HOLDER)
        key = hash_pair(key, functions[use->holder]);
    return (struct likeness){key | 1, ((uint64_t)loop->depth << 48) + loop->address, use->weight};
}

// A vector loop and its remainder share a line, and the remainder may lack samples in one run.
static double distance(void *context, struct member known, struct member item)
{
    const struct search *search = context;
    if (build_of(search, known) == build_of(search, item))
        return -1;
    double a = (double)search->uses[known.run][known.index].weight,
           b = (double)search->uses[item.run][item.index].weight;
    return fabs((double)loop_of(search, known)->depth - loop_of(search, item)->depth) +
           fabs(a - b) / (a + b + 1);
}

void counterparts_join_loops(struct counterparts *all, uint32_t run)
{
    const struct counterpart_run *own = &all->runs[run];
    if (!own->profile->loops.count)
        return;
    SCOPED_FREE struct use **uses = NEW_ARRAY(struct use *, run + 1);
    bool any_rebuilt = false;
    VECTOR_EACH(is_rebuilt, &all->is_rebuilt)
        any_rebuilt |= *is_rebuilt;
    for (uint32_t i = 0; any_rebuilt && i <= run; i++)
        uses[i] = find_uses(all->runs[i].profile);
    struct search search = {all, uses};
    catalogue_join(&all->loops,
                   &(struct matcher){&search, any_rebuilt ? PASSES : 0, exact, describe, distance},
                   run, own->loops, own->profile->loops.count);
    for (uint32_t i = 0; i <= run; i++)
        free(uses[i]);
}
