#include "views/listing.h"

#include "views/subject.h"

// The compiled functions that the subject is, or was inlined into.
static struct error *find_holders(const struct view_context *context, bool *is_holder)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE bool *chosen = NEW_ARRAY(bool, profile->functions.count);
    TRY(subject_find(context, chosen));
    for (size_t i = NODE_ROOT + 1; i < profile->nodes.count; i++) {
        const struct node *node = &profile->nodes.items[i];
        if (!chosen[profile->sites.items[node->site].function])
            continue;
        while (profile->sites.items[node->site].kind != SITE_CALL)
            node = &profile->nodes.items[node->parent];
        is_holder[node->site] = profile->sites.items[node->site].module != NONE;
    }
    return NULL;
}

static struct weights weigh_operations(const struct profile *profile, uint32_t module,
                                       const struct flow *flow)
{
    uint32_t elsewhere = (uint32_t)flow->operations.count;
    SCOPED_FREE uint32_t *keys = NEW_ARRAY(uint32_t, profile->sites.count);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct site *site = &profile->sites.items[i];
        bool is_here = site->module == module && flow_block_at(flow, site->address) != NONE;
        keys[i] = is_here ? (uint32_t)VECTOR_RANK(&flow->operations, address, site->address) - 1
                          : elsewhere;
    }
    SCOPED(calltree) tree = calltree_by_key(profile, keys);
    return calltree_sum(&tree, NULL, elsewhere + (size_t)1);
}

struct error *listing_each(const struct view_context *context,
                           void (*add_rows)(const struct view_context *context,
                                            const struct listing *listing, void *argument),
                           void *argument)
{
    const struct profile *profile = context->profile;
    SCOPED_FREE bool *is_holder = NEW_ARRAY(bool, profile->sites.count);
    TRY(find_holders(context, is_holder));
    for (uint32_t module = 0; module < profile->modules.count; module++) {
        struct structure structure = {0};
        SCOPED(map) listed = {0};
        for (uint32_t i = SPECIAL_SITES; i < profile->sites.count; i++) {
            const struct site *site = &profile->sites.items[i];
            if (!is_holder[i] || site->module != module)
                continue;
            if (!structure.binary)
                structure = structure_of(profile_open_module(
                    profile, &profile->modules.items[module], &context->table->arena));
            const struct flow *flow = structure_flow(&structure, site->address);
            if (map_intern(&listed, 0, structure.entry, i) != i)
                continue;
            SCOPED(weights) weights = weigh_operations(profile, module, flow);
            add_rows(context, &(struct listing){site->function, &structure, flow, weights},
                     argument);
        }
        if (structure.binary)
            binary_close(structure.binary);
        structure_drop(&structure);
    }
    return NULL;
}

struct weights listing_sum(const struct listing *listing, size_t first, size_t count)
{
    size_t width = listing->weights.metric_count;
    struct weights sum = weights_create(width, 1);
    for (size_t i = first * width; i < (first + count) * width; i++) {
        sum.self[i % width] += listing->weights.self[i];
        sum.total[i % width] += listing->weights.total[i];
    }
    return sum;
}
