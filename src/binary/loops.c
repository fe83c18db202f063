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
    VECTOR_EACH(loop, &flow->loops)
        for (uint32_t at = (uint32_t)(loop - flow->loops.items); at != NONE;
             at = flow->loops.items[at].parent)
            loop->depth++;
}
