#include "profile/hiding.h"

static uint32_t add_stand_in(struct profile *profile, uint32_t module)
{
    *VECTOR_ADD(&profile->functions) = (struct function){
        arena_format(&profile->arena, "<%s>", profile->modules.items[module].name),
        .module = module};
    *VECTOR_ADD(&profile->sites) =
        (struct site){module, .function = (uint32_t)profile->functions.count - 1, .loop = NONE};
    return (uint32_t)profile->sites.count - 1;
}

void hiding_apply(struct profile *profile, const enum visibility *visibilities)
{
    size_t count = profile->nodes.count;
    SCOPED_FREE struct node *old = profile->nodes.items;
    SCOPED_FREE uint32_t *places = NEW_ARRAY(uint32_t, count);
    SCOPED_FREE uint32_t *stand_ins = NEW_ARRAY(uint32_t, profile->modules.count);
    memset(&profile->nodes, 0, sizeof profile->nodes);
    *VECTOR_ADD(&profile->nodes) = old[NODE_ROOT];
    map_drop(&profile->node_index);
    for (size_t i = NODE_ROOT + 1; i < count; i++) {
        uint32_t site = old[i].site, module = profile->sites.items[site].module;
        enum visibility visibility = module == NONE ? VISIBLE_ALL : visibilities[module];
        places[i] = places[old[i].parent];
        if (visibility != VISIBLE_ALL && old[i].parent != NODE_ROOT &&
            profile->sites.items[old[old[i].parent].site].module == module)
            continue;
        if (visibility == VISIBLE_NOTHING && !stand_ins[module])
            stand_ins[module] = add_stand_in(profile, module);
        places[i] = profile_node(profile, places[i],
                                 visibility == VISIBLE_NOTHING ? stand_ins[module] : site);
    }
    VECTOR_EACH(cost, &profile->costs)
        cost->node = places[cost->node];
}
