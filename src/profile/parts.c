#include "profile/parts.h"

#include "profile/runs.h"

struct parts parts_create(const struct profile *whole, const uint32_t *part_of, size_t count)
{
    struct parts parts = {.whole = whole,
                          .costs = thread_costs_open(whole),
                          .threads = grouping_of_threads(whole->threads.count, part_of, count),
                          .encounters = GROUPING_OF(&whole->sync.encounters, part_of, count),
                          .traffic = GROUPING_OF(&whole->mpi.traffic, part_of, count),
                          .waits = GROUPING_OF(&whole->mpi.waits, part_of, count),
                          .node_of = NEW_ARRAY(uint32_t, whole->nodes.count),
                          .site_of = NEW_ARRAY(uint32_t, whole->sites.count),
                          .part = *whole};
    struct profile *part = &parts.part;
    memset(&part->sites, 0, sizeof part->sites);
    memset(&part->nodes, 0, sizeof part->nodes);
    memset(&part->costs, 0, sizeof part->costs);
    memset(&part->sync.encounters, 0, sizeof part->sync.encounters);
    memset(&part->mpi.traffic, 0, sizeof part->mpi.traffic);
    memset(&part->mpi.waits, 0, sizeof part->mpi.waits);
    part->mpi.pooled_waits.count = 0;
    part->metrics.items = NEW_ARRAY(struct metric, whole->metrics.count);
    part->warnings.count = 0;
    part->details = NULL;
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

static void note_metrics(struct parts *parts, uint32_t process)
{
    for (uint32_t i = 0; i < parts->part.metrics.count; i++) {
        struct metric *metric = &parts->part.metrics.items[i];
        metric->runs |= metric->is_known && runs_measured(parts->whole, process, i);
    }
}

static void take_costs(struct parts *parts, size_t index)
{
    parts->part.costs.count = 0;
    for (size_t at = parts->threads.starts[index]; at < parts->threads.starts[index + 1]; at++) {
        uint32_t thread = (uint32_t)parts->threads.order[at];
        thread_costs_read(&parts->costs, thread, &parts->list);
        VECTOR_EACH(each, &parts->list.each) {
            const struct cost *like = &parts->whole->costs.items[each->column];
            *VECTOR_ADD(&parts->part.costs) =
                (struct cost){thread, like->node, like->metric, each->value};
        }
    }
}

const struct profile *parts_take(struct parts *parts, size_t index)
{
    struct profile *part = &parts->part;
    VECTOR_EACH(node, &parts->nodes)
        parts->node_of[*node] = 0;
    VECTOR_EACH(site, &parts->sites)
        parts->site_of[*site] = 0;
    parts->nodes.count = parts->sites.count = 0;
    part->sites.count = SPECIAL_SITES;
    part->nodes.count = NODE_ROOT + 1;
    const struct profile *whole = parts->whole;
    take_costs(parts, index);
    GROUPING_TAKE(&parts->encounters, index, &whole->sync.encounters, &part->sync.encounters);
    GROUPING_TAKE(&parts->traffic, index, &whole->mpi.traffic, &part->mpi.traffic);
    GROUPING_TAKE(&parts->waits, index, &whole->mpi.waits, &part->mpi.waits);
    if (!part->costs.count && !part->sync.encounters.count && !part->mpi.traffic.count &&
        !part->mpi.waits.count)
        return NULL;
    for (uint32_t i = 0; i < part->metrics.count; i++) {
        part->metrics.items[i] = whole->metrics.items[i];
        part->metrics.items[i].runs = 0;
    }
    uint32_t process = NONE; // a rank may have one in each run
    VECTOR_EACH(cost, &part->costs) {
        cost->node = take_path(parts, cost->node);
        if (whole->threads.items[cost->thread].process != process)
            note_metrics(parts, process = whole->threads.items[cost->thread].process);
    }
    if (process == NONE && part->sync.encounters.count)
        note_metrics(parts, whole->threads.items[part->sync.encounters.items[0].thread].process);
    VECTOR_EACH(metric, &part->metrics)
        metric->is_known = metric->runs;
    return part;
}

void parts_drop(struct parts *parts)
{
    thread_costs_drop(&parts->costs);
    detail_list_drop(&parts->list);
    grouping_drop(&parts->threads);
    grouping_drop(&parts->encounters);
    grouping_drop(&parts->traffic);
    grouping_drop(&parts->waits);
    free(parts->node_of);
    free(parts->site_of);
    VECTOR_FREE(&parts->nodes);
    VECTOR_FREE(&parts->sites);
    VECTOR_FREE(&parts->part.metrics);
    VECTOR_FREE(&parts->part.sites);
    VECTOR_FREE(&parts->part.nodes);
    VECTOR_FREE(&parts->part.costs);
    VECTOR_FREE(&parts->part.sync.encounters);
    VECTOR_FREE(&parts->part.mpi.traffic);
    VECTOR_FREE(&parts->part.mpi.waits);
}
