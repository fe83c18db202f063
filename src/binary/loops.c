// One depth-first search, by the method of Wei, Mao, Zou and Chen, "A New Algorithm for Identifying
// Loops in Decompilation" (2007): an edge to a block on the current path makes that a header, and
// each block keeps a list of its headers, innermost first.
#include "binary/loops.h"

struct visit {
    uint32_t header;   // the next in its list
    uint32_t position; // on the current path, from 1; 0 if it is not on it
    uint32_t next_edge;
    uint32_t loop; // that it is the header of
    bool was_met, is_header, is_irreducible;
};

// Weaves `header` into the block's list, in order of position.
static void add_header(struct visit *visits, uint32_t block, uint32_t header)
{
    while (header != NONE && block != header) {
        uint32_t next = visits[block].header;
        if (next != NONE && visits[next].position >= visits[header].position) {
            block = next;
        } else {
            visits[block].header = header;
            block = header;
            header = next;
        }
    }
}

static void meet_again(struct visit *visits, uint32_t from, uint32_t to)
{
    visits[to].is_header |= visits[to].position != 0;
    uint32_t header = visits[to].position ? to : visits[to].header;
    for (; header != NONE && !visits[header].position; header = visits[header].header)
        visits[header].is_irreducible = true; // this edge enters it past its header
    add_header(visits, from, header);
}

static void search(const struct flow *flow, struct visit *visits, uint32_t *path, uint32_t root)
{
    uint32_t length = 0;
    for (uint32_t next = root; next != NONE || length;) {
        if (next != NONE && !visits[next].was_met) {
            path[length++] = next;
            visits[next] = (struct visit){NONE, length, .loop = NONE, .was_met = true};
        } else if (next != NONE) {
            meet_again(visits, path[length - 1], next);
        } else {
            struct visit *done = &visits[path[--length]];
            done->position = 0;
            if (!length)
                return;
            add_header(visits, path[length - 1], done->header);
        }
        const struct block *block = &flow->blocks.items[path[length - 1]];
        struct visit *visit = &visits[path[length - 1]];
        next = visit->next_edge < block->edge_count
                   ? flow->edges.items[block->first_edge + visit->next_edge++]
                   : NONE;
    }
}

static void count_depths(struct flow *flow)
{
    VECTOR_EACH(loop, &flow->loops) {
        loop->depth = 1;
        for (uint32_t at = loop->parent; at != NONE; at = flow->loops.items[at].parent)
            loop->depth++;
    }
}

void loops_find(struct flow *flow, uint32_t entry)
{
    uint32_t count = (uint32_t)flow->blocks.count;
    SCOPED_FREE struct visit *visits = NEW_ARRAY(struct visit, count);
    SCOPED_FREE uint32_t *path = NEW_ARRAY(uint32_t, count);
    if (entry != NONE)
        search(flow, visits, path, entry);
    // What only an exception leads to may have loops too. But its edges into the rest, like those
    // of padding, are no ways into the loops there.
    SCOPED_FREE bool *is_irreducible = NEW_ARRAY(bool, count);
    for (uint32_t block = 0; block < count; block++)
        is_irreducible[block] = visits[block].is_irreducible;
    for (uint32_t block = 0; block < count; block++)
        if (!visits[block].was_met)
            search(flow, visits, path, block);

    for (uint32_t block = 0; block < count; block++) {
        if (visits[block].is_header) {
            visits[block].loop = (uint32_t)flow->loops.count;
            *VECTOR_ADD(&flow->loops) =
                (struct loop){.header = block, .is_irreducible = is_irreducible[block]};
        }
    }
    for (uint32_t block = 0; block < count; block++) {
        const struct visit *visit = &visits[block];
        uint32_t outer = visit->header == NONE ? NONE : visits[visit->header].loop;
        flow->blocks.items[block].loop = visit->is_header ? visit->loop : outer;
        if (visit->is_header)
            flow->loops.items[visit->loop].parent = outer;
    }
    count_depths(flow);
}

static bool leads_to(const struct flow *flow, uint32_t from, const bool *is_marked)
{
    const struct block *block = &flow->blocks.items[from];
    for (uint32_t i = 0; i < block->edge_count; i++)
        if (is_marked[flow->edges.items[block->first_edge + i]])
            return true;
    return false;
}

uint32_t loops_count_latches(const struct flow *flow, uint32_t loop)
{
    uint32_t count = 0;
    for (uint32_t from = 0; from < flow->blocks.count; from++) {
        const struct block *block = &flow->blocks.items[from];
        bool is_latch = false;
        for (uint32_t i = 0; i < block->edge_count; i++)
            is_latch |= flow->edges.items[block->first_edge + i] == flow->loops.items[loop].header;
        count += is_latch && flow_is_in_loop(flow, from, loop);
    }
    return count;
}

void loops_dissolve(struct flow *flow, uint32_t loop)
{
    uint32_t parent = flow->loops.items[loop].parent;
    VECTOR_EACH(block, &flow->blocks)
        block->loop = block->loop == loop ? parent : block->loop;
    VECTOR_EACH(inner, &flow->loops)
        inner->parent = inner->parent == loop ? parent : inner->parent;
    flow->loops.items[loop].parent = NONE;
    count_depths(flow);
}

// Marks the allowed blocks that lie on a way from the header back to it. False if there is none.
static bool mark_cycles(const struct flow *flow, uint32_t header, const bool *allowed, bool *is_on)
{
    SCOPED_FREE bool *is_reached = NEW_ARRAY(bool, flow->blocks.count);
    SCOPED_FREE uint32_t *order = NEW_ARRAY(uint32_t, flow->blocks.count);
    uint32_t count = 1;
    order[0] = header;
    is_reached[header] = is_on[header] = true;
    for (uint32_t next = 0; next < count; next++) {
        const struct block *block = &flow->blocks.items[order[next]];
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t to = flow->edges.items[block->first_edge + i];
            if (allowed[to] && !is_reached[to])
                is_reached[order[count++] = to] = true;
        }
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t i = count; i-- > 1;)
            if (!is_on[order[i]] && leads_to(flow, order[i], is_on))
                is_on[order[i]] = has_grown = true;
    }
    return allowed[header] && leads_to(flow, header, is_on);
}

bool loops_split(struct flow *flow, uint32_t loop, const bool *allowed)
{
    uint32_t header = flow->loops.items[loop].header, added = (uint32_t)flow->loops.count;
    SCOPED_FREE bool *is_on = NEW_ARRAY(bool, flow->blocks.count);
    if (!mark_cycles(flow, header, allowed, is_on))
        return false;
    bool leaves_some = false;
    for (uint32_t i = 0; i < flow->blocks.count; i++)
        leaves_some |= flow->blocks.items[i].loop == loop && !is_on[i];
    if (!leaves_some)
        return false;
    for (uint32_t i = 0; i < flow->blocks.count; i++)
        if (flow->blocks.items[i].loop == loop && is_on[i])
            flow->blocks.items[i].loop = added;
    VECTOR_EACH(inner, &flow->loops)
        if (inner->parent == loop && is_on[inner->header])
            inner->parent = added;
    *VECTOR_ADD(&flow->loops) = (struct loop){header, loop};
    count_depths(flow);
    return true;
}
