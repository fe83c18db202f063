#include "summary/digest.h"

#include <sys/param.h>

#include "base/parallel.h"

// For each item of the later digest, its index in the earlier.
struct joining {
    struct profile *profile;
    const struct profile *later;
    uint32_t *modules, *sites, *constructs, *nodes;
    size_t construct_count; // that are joined so far
    uint32_t first_thread, first_process;
};

uint32_t digest_add_cost(struct digest *digest, struct cost cost)
{
    struct profile *profile = digest->profile;
    cost.thread = map_intern(&digest->columns[DETAIL_COSTS], cost.metric, cost.node,
                             (uint32_t)profile->costs.count);
    if (cost.thread == profile->costs.count)
        *VECTOR_ADD(&profile->costs) = cost;
    else
        profile->costs.items[cost.thread].weight += cost.weight;
    return cost.thread;
}

uint32_t digest_add_hit(struct digest *digest, struct hit hit)
{
    struct profile *profile = digest->profile;
    hit.thread = map_intern(&digest->columns[DETAIL_HITS], hit.metric << 8 | hit.stack_end,
                            hit.node, (uint32_t)profile->hits.count);
    if (hit.thread == profile->hits.count)
        *VECTOR_ADD(&profile->hits) = hit;
    else
        profile->hits.items[hit.thread].samples += hit.samples;
    return hit.thread;
}

static uint32_t through(const uint32_t *indexes, uint32_t index)
{
    return index == NONE ? NONE : indexes[index];
}

static void join_modules(struct joining *joining)
{
    struct profile *profile = joining->profile;
    const struct profile *later = joining->later;
    for (size_t i = 0; i < later->modules.count; i++) {
        const struct module *module = &later->modules.items[i];
        __auto_type intern = module->is_named ? profile_named_module : profile_module;
        joining->modules[i] = intern(profile, module->name, module->path, &module->id);
        VECTOR_EACH(path, &module->other_paths)
            intern(profile, module->name, *path, &module->id);
        uint64_t *recorded = &profile->modules.items[joining->modules[i]].recorded;
        *recorded = *recorded ? *recorded : module->recorded;
    }
    profile->kernel.module =
        MIN(profile->kernel.module, through(joining->modules, later->kernel.module));
    profile->sync.module = MIN(profile->sync.module, through(joining->modules, later->sync.module));
    profile->mpi.module = MIN(profile->mpi.module, through(joining->modules, later->mpi.module));
}

static void join_constructs(struct joining *joining, size_t end)
{
    for (; joining->construct_count < end; joining->construct_count++) {
        struct construct_site site = joining->later->sync.sites.items[joining->construct_count];
        site.site = through(joining->sites, site.site);
        site.body = through(joining->sites, site.body);
        joining->constructs[joining->construct_count] =
            constructs_intern(joining->profile, site, bytes_of(site.call));
    }
}

// A construct names sites that came before it, and the site that stands for it comes after.
static void join_sites(struct joining *joining)
{
    const struct profile *later = joining->later;
    for (uint32_t i = 0; i < later->sites.count; i++) {
        const struct site *site = &later->sites.items[i];
        uint64_t address = site->address;
        if (constructs_has_site(later, site)) {
            join_constructs(joining, constructs_index_of(site) + (size_t)1);
            address = (uint64_t)joining->constructs[constructs_index_of(site)]
                          << CONSTRUCT_ROLE_BITS |
                      constructs_role_of(address);
        }
        joining->sites[i] =
            i < SPECIAL_SITES
                ? i
                : profile_site(joining->profile, joining->modules[site->module], address);
    }
    join_constructs(joining, later->sync.sites.count);
    VECTOR_EACH(frame, &later->named.each)
        named_frames_add(&joining->profile->named, frame);
    for (size_t i = NODE_ROOT + 1; i < later->nodes.count; i++)
        joining->nodes[i] =
            profile_node(joining->profile, joining->nodes[later->nodes.items[i].parent],
                         joining->sites[later->nodes.items[i].site]);
}

// Moves `each` item to the end of the other vector, after the statement has changed it.
#define MOVE_ALL(to, from, statement)           \
    do {                                        \
        VECTOR_RESERVE(to, (from)->count);      \
        VECTOR_EACH(each, from) {               \
            statement;                          \
            (to)->items[(to)->count++] = *each; \
        }                                       \
        (from)->count = 0;                      \
    } while (0)

static void join_threads(const struct joining *joining, struct profile *later)
{
    struct profile *profile = joining->profile;
    uint32_t threads = joining->first_thread, processes = joining->first_process;
    MOVE_ALL(&profile->processes, &later->processes, );
    MOVE_ALL(&profile->threads, &later->threads, each->process += processes);
    MOVE_ALL(&profile->marks, &later->marks, each->thread += threads);
    MOVE_ALL(&profile->mpi.traffic, &later->mpi.traffic, each->thread += threads);
    MOVE_ALL(&profile->mpi.clocks, &later->mpi.clocks, each->process += processes);
}

static void copy_batch(void *context, size_t batch)
{
    const struct joining *joining = context;
    const __auto_type from = joining->later->sync.encounters;
    const __auto_type to = joining->profile->sync.encounters;
    for (size_t i = batch * DIGEST_BATCH; i < MIN((batch + 1) * DIGEST_BATCH, from.count); i++) {
        struct encounter encounter = from.items[i];
        encounter.thread += joining->first_thread;
        encounter.construct = joining->constructs[encounter.construct];
        to.items[to.count + i] = encounter;
    }
}

static void join_encounters(struct joining *joining)
{
    size_t count = joining->later->sync.encounters.count;
    VECTOR_RESERVE(&joining->profile->sync.encounters, count);
    parallel_for(howmany(count, DIGEST_BATCH), copy_batch, joining);
    joining->profile->sync.encounters.count += count;
}

static void join_facts(struct profile *profile, const struct profile *later)
{
    struct run_facts *facts = &profile->facts;
    const struct run_facts *more = &later->facts;
    facts->tick = MAX(facts->tick, more->tick);
    facts->samples += more->samples;
    facts->complete += more->complete;
    facts->lost += more->lost;
    facts->skipped += more->skipped;
    for (int end = 0; end < STACK_ENDS; end++)
        facts->stack_ends[end] += more->stack_ends[end];
    facts->estimated += more->estimated;
    facts->paused += more->paused;
    facts->unseen_kernel += more->unseen_kernel;
    facts->samplers |= more->samplers;
    for (size_t i = 0; i < later->metrics.count; i++) { // all have declared the same
        struct metric *metric = &profile->metrics.items[i];
        const struct metric *other = &later->metrics.items[i];
        metric->is_known |= other->is_known;
        metric->samples += other->samples;
        metric->lost += other->lost;
        metric->enabled += other->enabled;
        metric->running += other->running;
    }
    VECTOR_EACH(warning, &later->warnings)
        profile_warn(profile, "%s", *warning);
}

static void join_details(const struct joining *joining, struct digest *digest, struct digest *later)
{
    // From here on the later sums have the earlier digest's columns.
    VECTOR_EACH(cost, &later->profile->costs) {
        cost->node = joining->nodes[cost->node];
        cost->thread = digest_add_cost(digest, *cost);
    }
    VECTOR_EACH(hit, &later->profile->hits) {
        hit->node = joining->nodes[hit->node];
        hit->thread = digest_add_hit(digest, *hit);
    }
    struct details *details = &digest->details, *more = &later->details;
    VECTOR_EACH(segment, &more->segments) {
        VECTOR_EACH(column, &segment->columns[DETAIL_COSTS])
            *column = later->profile->costs.items[*column].thread;
        VECTOR_EACH(column, &segment->columns[DETAIL_HITS])
            *column = later->profile->hits.items[*column].thread;
    }
    MOVE_ALL(&details->blocks, &more->blocks, each->segment += (uint32_t)details->segments.count);
    MOVE_ALL(&details->segments, &more->segments, );
    MOVE_ALL(&details->totals, &more->totals, );
}

static void join_unsettled(const struct joining *joining, struct unsettled *all,
                           struct unsettled *later)
{
    struct ledger *ledger = &all->books.ledger;
    MOVE_ALL(&ledger->entries, &later->books.ledger.entries,
             each->thread += (uint32_t)ledger->accounts.count;
             each->node = joining->nodes[each->node]);
    MOVE_ALL(&ledger->accounts, &later->books.ledger.accounts, );
    MOVE_ALL(&all->books.holders, &later->books.holders, each->thread += joining->first_thread);
    if (later->first && (!all->first || later->first < all->first))
        all->first = later->first;
    all->last = MAX(all->last, later->last);
}

void digest_join(struct digest *digest, struct digest *later)
{
    struct profile *profile = digest->profile, *other = later->profile;
    SCOPED_FREE uint32_t *modules = NEW_ARRAY(uint32_t, other->modules.count);
    SCOPED_FREE uint32_t *sites = NEW_ARRAY(uint32_t, other->sites.count);
    SCOPED_FREE uint32_t *constructs = NEW_ARRAY(uint32_t, other->sync.sites.count);
    SCOPED_FREE uint32_t *nodes = NEW_ARRAY(uint32_t, other->nodes.count);
    struct joining joining = {profile,
                              other,
                              modules,
                              sites,
                              constructs,
                              nodes,
                              0,
                              (uint32_t)profile->threads.count,
                              (uint32_t)profile->processes.count};
    join_modules(&joining);
    join_sites(&joining);
    join_threads(&joining, other);
    join_encounters(&joining);
    join_facts(profile, other);
    join_details(&joining, digest, later);
    join_unsettled(&joining, &digest->unsettled, &later->unsettled);
    arena_adopt(&profile->arena, &other->arena);
    digest->file_count = MAX(digest->file_count, later->file_count);
    digest->has_traces |= later->has_traces;
    digest->error = digest->error ? digest->error : later->error;
}

void digest_drop(struct digest *digest)
{
    details_drop(&digest->details);
    for (int kind = 0; kind < DETAIL_KINDS; kind++)
        map_drop(&digest->columns[kind]);
    books_drop(&digest->unsettled.books);
}
