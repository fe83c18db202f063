#include "profile/parts.h"

#include "profile/runs.h"

struct parts parts_create(const struct profile *whole, const uint32_t *part_of, size_t count)
{
    struct parts parts = {.whole = whole,
                          .count = count,
                          .starts = NEW_ARRAY(size_t, count + 2),
                          .encounter_starts = NEW_ARRAY(size_t, count + 1),
                          .order = NEW_ARRAY(size_t, whole->costs.count),
                          .node_of = NEW_ARRAY(uint32_t, whole->nodes.count),
                          .site_of = NEW_ARRAY(uint32_t, whole->sites.count),
                          .part = *whole};
    VECTOR_EACH(cost, &whole->costs)
        parts.starts[part_of[cost->thread] + 2]++;
    for (size_t i = 0; i < count; i++)
        parts.starts[i + 2] += parts.starts[i + 1];
    for (size_t i = 0; i < whole->costs.count; i++)
        parts.order[parts.starts[part_of[whole->costs.items[i].thread] + 1]++] = i;
    VECTOR_EACH(encounter, &whole->sync.encounters)
        parts.encounter_starts[part_of[encounter->thread] + 1]++;
    for (size_t i = 0; i < count; i++)
        parts.encounter_starts[i + 1] += parts.encounter_starts[i];
    struct profile *part = &parts.part;
    memset(&part->sites, 0, sizeof part->sites);
    memset(&part->nodes, 0, sizeof part->nodes);
    memset(&part->costs, 0, sizeof part->costs);
    part->metrics.items = NEW_ARRAY(struct metric, whole->metrics.count);
    part->warnings.count = 0;
    part->site_index = part->node_index = (struct map){0};
    for (size_t site = 0; site < SPECIAL_SITES; site++)
        *VECTOR_ADD(&part->sites) = whole->sites.items[site];
    *VECTOR_ADD(&part->nodes) = whole->nodes.items[NODE_ROOT];
    return parts;
}

static uint32_t take_site(struct parts *parts, uint32_t site)
{
    if (site < SPECIAL_SITES)
        return site;
    if (!parts->site_of[site]) {
        parts->site_of[site] = (uint32_t)parts->part.sites.count;
        *VECTOR_ADD(&parts->part.sites) = parts->whole->sites.items[site];
        *VECTOR_ADD(&parts->sites) = site;
    }
    return parts->site_of[site];
}

static uint32_t take_path(struct parts *parts, uint32_t leaf)
{
    const struct node *nodes = parts->whole->nodes.items;
    size_t known = parts->nodes.count;
    for (uint32_t node = leaf; node != NODE_ROOT && !parts->node_of[node];
         node = nodes[node].parent)
        *VECTOR_ADD(&parts->nodes) = node;
    for (size_t i = parts->nodes.count; i-- > known;) {
        uint32_t node = parts->nodes.items[i];
        parts->node_of[node] = (uint32_t)parts->part.nodes.count;
        *VECTOR_ADD(&parts->part.nodes) =
            (struct node){parts->node_of[nodes[node].parent], take_site(parts, nodes[node].site)};
    }
    return parts->node_of[leaf];
}

const struct profile *parts_take(struct parts *parts, size_t index)
{
    struct profile *part = &parts->part;
    VECTOR_EACH(node, &parts->nodes)
        parts->node_of[*node] = 0;
    VECTOR_EACH(site, &parts->sites)
        parts->site_of[*site] = 0;
    parts->nodes.count = parts->sites.count = part->costs.count = 0;
    part->sites.count = SPECIAL_SITES;
    part->nodes.count = NODE_ROOT + 1;
    for (size_t i = parts->starts[index]; i < parts->starts[index + 1]; i++) {
        struct cost cost = parts->whole->costs.items[parts->order[i]];
        cost.node = take_path(parts, cost.node);
        *VECTOR_ADD(&part->costs) = cost;
    }
    size_t first = parts->encounter_starts[index];
    part->sync.encounters.count = parts->encounter_starts[index + 1] - first;
    if (part->sync.encounters.count)
        part->sync.encounters.items = parts->whole->sync.encounters.items + first;
    else if (!part->costs.count)
        return NULL;
    uint32_t thread =
        part->costs.count ? part->costs.items[0].thread : part->sync.encounters.items[0].thread;
    uint32_t process = part->threads.items[thread].process;
    for (uint32_t i = 0; i < part->metrics.count; i++) {
        struct metric *metric = &part->metrics.items[i];
        *metric = parts->whole->metrics.items[i];
        metric->is_known &= runs_measured(parts->whole, process, i);
        metric->runs = metric->is_known;
    }
    return part;
}

void parts_drop(struct parts *parts)
{
    free(parts->starts);
    free(parts->encounter_starts);
    free(parts->order);
    free(parts->node_of);
    free(parts->site_of);
    VECTOR_FREE(&parts->nodes);
    VECTOR_FREE(&parts->sites);
    VECTOR_FREE(&parts->part.metrics);
    VECTOR_FREE(&parts->part.sites);
    VECTOR_FREE(&parts->part.nodes);
    VECTOR_FREE(&parts->part.costs);
}
